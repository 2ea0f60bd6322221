/*
 * Finds the names of places in code on a thread of its own, because reading symbols and debug
 * information can take seconds. One other thread asks and collects.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "process/spaces.h"

struct naming {
	uint64_t tag; /* as given to namer_ask */
	/* The function that holds the place, then those inlined into it. None if it has no name. */
	const struct source_name *names;
	size_t count;
	/* Without a name: where its function starts, if an unwind table tells, else the place. */
	uint64_t function_start;
};

/* Counts of places, without those in generated code. */
struct namer_progress {
	uint64_t asked;
	uint64_t answered;
};

struct namer;

must_check struct error *namer_start(struct namer **namer);
void namer_free(struct namer *namer);

/* Never blocks. The place's module is held until the answer is collected. */
void namer_ask(struct namer *namer, const struct code_place *place, uint64_t tag);

/* Each naming is valid during its call. */
typedef void naming_handler(void *context, const struct naming *naming);

/* Hands over the answers that are ready, in the order of their questions. Never waits for more. */
void namer_collect(struct namer *namer, naming_handler *accept, void *context);
/*
 * Names generated code, on the calling thread. A runtime may name its code long after it ran, so a
 * place without a name is tried again at each call, until its process has gone, its tag is below
 * `expired_below`, or it is the oldest of too many.
 */
void namer_try_generated(struct namer *namer, uint64_t expired_below, naming_handler *accept,
			 void *context);

/* Any thread may use these two, to see whether the namer has hung. */
struct namer_progress namer_progress(const struct namer *namer);
pthread_t namer_thread(const struct namer *namer);
