/* An event is an attribute, a map of CPUs and a map of threads. Making one opens nothing. */
#pragma once

#include <linux/perf_event.h>

#include "capture/cpus.h"
#include "capture/selector.h"
#include "target/target.h"

/* In a map: every CPU, or every thread. */
#define EVENT_ANY (-1)
/* As `selector`: the event that the BPF programs write through. */
#define EVENT_OUTPUT (-1)

enum layout {
	LAYOUT_THREAD,	   /* thread x CPU, inherited */
	LAYOUT_PER_THREAD, /* one for each thread, on any CPU */
	LAYOUT_CPU,	   /* one for each CPU, filtered by BPF */
};

struct event {
	int selector; /* its place in the user's list */
	const char *name;
	struct perf_event_attr attr;
	cpu_list cpus;
	pid_list threads;
};

typedef VEC(struct event) event_list;

struct sampling {
	selector_list selectors;
	uint32_t frequency;
	uint32_t halvings; /* of every rate, while offcpu is behind */
	uint32_t stack_bytes;
	bool follow_children;
	bool from_exec; /* the threads are a held command's */
};

/* Adds the bpf-output event, which also carries the mmap, comm and task records. */
void events_add_output(event_list *events, const cpu_list *cpus);
/* Adds one event for each selector, or for a hardware one, one for each type of core. */
void events_add_sampling(event_list *events, const struct sampling *sampling, enum layout layout,
			 const struct topology *topology, const pid_list *threads);
void events_free(event_list *events);

const char *layout_name(enum layout layout);
