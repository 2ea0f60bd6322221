/* When goroutines are polled, and what time each poll stands for. For the inspector's thread. */
#pragma once

#include "collect/mail.h"

/* A zeroed one has not polled yet. Times are on capture's clock. */
struct task_polls {
	uint64_t told_ns; /* the time up to here has been accounted for */
	uint64_t paid_ns; /* by then, the CPU time used so far is within the budget */
	uint64_t next_ns;
	uint64_t cpu_before_ns;
	unsigned int seed;
};

/* Whether goroutines are to be recorded now, for the time from `*start_ns` to the request's. */
bool task_polls_begin(struct task_polls *polls, const struct tasks_request *request,
		      uint64_t *start_ns);
/* Puts off the next poll, by as much as the thread's CPU time since the beginning calls for. */
void task_polls_end(struct task_polls *polls, const struct tasks_request *request);
