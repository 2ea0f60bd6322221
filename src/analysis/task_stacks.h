/* What a goroutine's stack says by itself: what it waits for, and in which of its own functions. */
#pragma once

#include "recording/recording.h"

/* Of the program's own functions, only so many of the outermost tell two places apart. */
#define TASK_PATH_STEPS 6

enum task_wait {
	TASK_OTHER,
	TASK_RUNNING,
	TASK_RUNNABLE,
	TASK_ON_THREAD, /* in a system call or C code, where its thread's waits are its own */
	TASK_LOCK,
	TASK_SEMAPHORE,
	TASK_DATABASE_POOL,
	TASK_HTTP_POOL,
	TASK_HTTP_REPLY,
	TASK_CONNECT,
	TASK_ACCEPT,
	TASK_WRITE,
	TASK_DATAGRAM,
	TASK_READ,
	TASK_JOIN,
	TASK_CONDITION,
	TASK_SLEEP,
	TASK_FOREVER,
	TASK_SEND,
	TASK_RANGE, /* a receive that asks whether the channel is closed, as a loop over it does */
	TASK_RECEIVE,
	TASK_SELECT,
	TASK_WAIT_COUNT,
};

/* Functions are strings of the recording. */
struct task_stack {
	enum task_wait wait;
	bool in_request; /* under a server's call of a handler */
	bool is_whole;	 /* it is named, and reaches its root */
	uint32_t creator;
	uint32_t depth;			/* how many of the program's own functions it has */
	uint32_t path[TASK_PATH_STEPS]; /* those, outermost first */
	bool starts_in_closure;		/* the first of them has no name of its own */
};

struct task_stack task_stack_read(const struct recording *recording, const struct task_kind *kind);

/* The most goroutines that one poll of one process found. A poll's samples come together. */
struct task_census {
	uint64_t most;
	uint64_t count; /* so far, at the poll that the next two identify */
	uint32_t thread;
	int64_t end_ns;
};

static inline void task_census_add(struct task_census *census, const struct task_sample *tasks)
{
	if (census->thread != tasks->thread || census->end_ns != tasks->end_ns)
		*census = (struct task_census){ census->most, 0, tasks->thread, tasks->end_ns };
	census->count += tasks->count;
	census->most = MAX(census->most, census->count);
}
