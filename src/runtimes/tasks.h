/* What one poll finds of a process's tasks: the goroutines that a runtime schedules by itself. */
#pragma once

#include "unwind/walk.h"

#define TASK_REASON_BYTES 48
/* Stands in a stack for the frames of a running task, which cannot be read. */
#define TASK_FRAMES_UNKNOWN 0

enum polled_state {
	POLLED_RUNNING,
	POLLED_RUNNABLE,
	POLLED_PARKED,
};

/* A key of task_poll.kinds. */
struct polled_kind {
	uint64_t creator; /* an address inside the call that started it, or 0 */
	uint32_t stack;	  /* in task_poll.stacks */
	uint16_t state;
	uint16_t reached_root;
	char reason[TASK_REASON_BYTES];
};

struct polled_counts {
	uint64_t all;
	uint64_t arrived; /* those that have run since the poll before, or are new */
	uint64_t born;	  /* those that are new */
};

/* A zeroed one is empty. */
struct task_poll {
	struct intern stacks; /* arrays of uint64_t addresses inside calls, leaf first */
	struct intern kinds;
	VEC(struct polled_counts) counts; /* for each kind */
};

/* How the process's stacks are walked. */
struct task_walker {
	rule_finder *find_rule;
	void *context;
};

static inline void task_poll_free(struct task_poll *poll)
{
	intern_free(&poll->stacks);
	intern_free(&poll->kinds);
	vec_free(&poll->counts);
	*poll = (struct task_poll){ 0 };
}
