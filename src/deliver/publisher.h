/* Makes a live run's outputs from each period's recording. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "deliver/outputs.h"

#define STAMP_BYTES 32

struct publisher {
	const struct outputs *outputs;
	const struct view *view;
	/* The period that is being written. */
	struct spool spool;
	char stamp[STAMP_BYTES]; /* or "" */
	struct error *error;
	pthread_t thread;
	bool busy; /* the thread has yet to be joined */
	atomic_bool writing;
};

/* Names a period by when it began: "20260131T235959.000Z". */
void publisher_make_stamp(char stamp[STAMP_BYTES], uint64_t unix_ns);

/*
 * Takes over the spool and starts on it, on another thread so that capture goes on. The period
 * before must have been through publisher_finish.
 */
void publisher_start(struct publisher *publisher, struct spool spool, const char *stamp);
/* Makes a write that is stuck on a pipe or a terminal fail. Files are not affected. */
void publisher_interrupt(struct publisher *publisher);
/* Returns the last period's error, once. It waits only while `writing` is set. */
must_check struct error *publisher_finish(struct publisher *publisher);
