/*
 * Finds the names of places in code on a thread of its own, because reading symbols and debug
 * information can take seconds. One other thread asks and collects.
 */
#pragma once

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

struct namer;

must_check struct error *namer_start(struct namer **namer);
void namer_free(struct namer *namer);

/* Never blocks. The place's module is held until the answer is collected. */
void namer_ask(struct namer *namer, const struct code_place *place, uint64_t tag);

/*
 * Hands over the answers that are ready, each valid during its call. With `finish` it first waits
 * for all that were asked. A later answer for a tag replaces an earlier one.
 */
void namer_collect(struct namer *namer, bool finish,
		   void (*accept)(void *context, const struct naming *naming), void *context);
