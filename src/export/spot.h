/* The part of a profile that a sentence is about, so that a reader can be taken there. */
#pragma once

#include "analysis/findings.h"

enum spot_kind {
	SPOT_NONE,
	SPOT_GROUP,   /* a group of threads, with the stack's own functions innermost */
	SPOT_UNDER,   /* a group of threads, in the stack or in whatever it calls */
	SPOT_WAKER,   /* whoever woke a group of threads from this stack */
	SPOT_THREAD,  /* one thread */
	SPOT_PROCESS, /* the process of one thread, in any stack */
	SPOT_TASKS,   /* goroutines */
};

struct spot {
	enum spot_kind kind;
	const struct route *stack; /* belongs to the findings; NULL for a process */
	uint32_t group;
	enum reason reason;
	uint32_t object; /* NO_OBJECT for any */
	uint32_t thread;
	uint32_t pid;	 /* 0 for any */
	int64_t from_ns; /* on the timeline. Both are 0 for any time. */
	int64_t to_ns;
};

static inline struct spot spot_of_site(const struct site *site)
{
	return (struct spot){ SPOT_GROUP, &site->stack, site->group, site->reason,
			      .object = site->objects.count == 1
						? site->objects.largest.items[0].object
						: NO_OBJECT };
}

static inline struct spot spot_of_waker(const struct site *site)
{
	return (struct spot){ site->waker_stack.count ? SPOT_WAKER : SPOT_NONE, &site->waker_stack,
			      site->group, .reason = site->reason };
}
