/* Makes a live run's outputs from each period's recording. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "deliver/outputs.h"
#include "deliver/retention.h"
#include "deliver/setbacks.h"
#include "deliver/trigger.h"

struct publisher {
	const struct outputs *outputs;
	const struct view *view;
	bool periodic;
	struct retention retention;
	struct trigger trigger; /* unused if its stall_ns is 0 */
	struct setbacks setbacks;
	/* The period that is being written. */
	struct spool spool;
	uint64_t began_unix_ns;
	struct error *error;
	pthread_t thread;
	bool busy; /* the thread has yet to be joined */
	atomic_bool writing;
};

/*
 * Takes over the spool and starts on it, on another thread so that capture goes on. The period
 * before must have been through publisher_finish.
 */
void publisher_start(struct publisher *publisher, struct spool spool, uint64_t began_unix_ns);
/* Makes a write that is stuck on a pipe or a terminal fail. Files are not affected. */
void publisher_interrupt(struct publisher *publisher);
/* Returns an error that must end the run, once. It waits only while `writing` is set. */
must_check struct error *publisher_finish(struct publisher *publisher);
/* Call it last. Returns the error of the last period that was written, if it had one. */
must_check struct error *publisher_close(struct publisher *publisher);
