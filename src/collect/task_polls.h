/* When goroutines are polled, and what time each poll stands for. For the inspector's thread. */
#pragma once

#include "collect/mail.h"
#include "process/spaces.h"

/* A zeroed one has not polled yet. Times are on capture's clock. */
struct task_polls {
	uint64_t told_ns; /* the time up to here has been accounted for */
	uint64_t paid_ns; /* by then, the CPU time used so far is within the budget */
	uint64_t next_ns;
	unsigned int seed;
};

/*
 * Polls if it is time to. Returns true if the processes' latest polls are now to be recorded, for
 * the time from `*start_ns` to the request's.
 */
bool task_polls_advance(struct task_polls *polls, struct spaces *spaces,
			const struct tasks_request *request, uint64_t *start_ns);
