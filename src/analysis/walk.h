/*
 * The backward walk. To explain a stretch of one thread's time, it starts at the end. What the
 * thread did is the cause, back to a wait that another profiled thread ended. There the walk moves
 * to that thread, and at a thread's birth to its creator, until it reaches the start of the
 * stretch.
 */
#pragma once

#include "analysis/ledger.h"

/* A moment at which one thread is known to have held a lock. */
struct handover {
	uint32_t object;
	uint32_t holder; /* a lineage */
	int64_t at_ns;
};

struct walk_visitor {
	/* An event that is a cause, for this much of the time. */
	void (*cause)(void *context, uint32_t lineage, const struct event *event, double ns,
		      bool sampled);
	/* If not NULL, is told which threads' time the walk went through. */
	void (*stretch)(void *context, struct stretch stretch);
	/*
	 * If not NULL, is told of sampled waits inside a stretch whose weight went to their wakers.
	 */
	void (*detour)(void *context, uint32_t lineage, double ns);
	void *context;
};

struct walker {
	const struct ledger *ledger;
	VEC(struct handover) handovers; /* by object, then by time */
	/* The caller sets these for each piece of work. */
	struct walk_visitor visitor;
	int64_t steps_left;
	bool stays; /* goes no further than the first waker, and takes its waits for causes */
};

void walker_init(struct walker *walker, const struct ledger *ledger);
void walker_free(struct walker *walker);

/* These return how much of the time they explained or found unknown before the steps ran out. */
double walk_stretch(struct walker *walker, uint32_t lineage, int64_t from_ns, int64_t to_ns);
/* The wait stands for `ns`. */
double walk_wait(struct walker *walker, uint32_t lineage, const struct event *wait, double ns);
