/* Which descriptors to open for a list of events, and which ring each one writes to. */
#pragma once

#include "capture/event.h"

/* Events can share a ring if they are on one CPU, or on any CPU and one thread. */
struct ring_key {
	int cpu;
	pid_t tid; /* EVENT_ANY unless cpu is */
};

struct plan_slot {
	uint32_t event; /* its place in the list */
	int cpu;
	pid_t tid;
	uint32_t ring;
};

struct ring_plan {
	/* In the order to open them: the first slot of each ring owns it. */
	VEC(struct plan_slot) slots;
	VEC(struct ring_key) rings;
};

/* Pure. Fails for maps that the kernel would refuse, or that would corrupt a ring. */
must_check struct error *plan_make(const event_list *events, struct ring_plan *plan);
void plan_free(struct ring_plan *plan);
