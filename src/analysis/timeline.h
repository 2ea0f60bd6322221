/*
 * What each thread did when, in bounded memory. Past the bound, the lightest events are sampled by
 * their weight, as short waits are while recording. A zeroed one is empty.
 */
#pragma once

#include "analysis/cast.h"

#define TIMELINE_MAX_EVENTS 1500000

/* A span that has a time of its own. An on-CPU sample has no length. */
struct event {
	int64_t start_ns;
	int64_t end_ns;
	float ns;
	uint32_t place;
	uint32_t by; /* the lineage that ended the wait, or else held the lock; or NO_LINEAGE */
	bool sampled : 1;
	bool blocked : 1;
	bool by_holder : 1;
	bool lock : 1;
	uint32_t name : 28; /* the thread's. The limit on a reader's strings makes it fit. */
};

typedef VEC(struct event) event_list;

struct timeline {
	VEC(event_list) lineages;
	size_t count;
	double threshold_ns;
};

void timeline_add(struct timeline *timeline, uint32_t lineage, struct event event);
/* Puts each lineage's events in order. */
void timeline_finish(struct timeline *timeline, size_t lineages);
void timeline_free(struct timeline *timeline);

static inline double event_ns(const struct event *event)
{
	return event->sampled ? event->ns : (double)(event->end_ns - event->start_ns);
}
