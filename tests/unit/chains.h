/* Shared by the tests of unwinding and naming. */
#pragma once

#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "process/namer.h"

static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 33;
}

static inline void append_name(void *context, const struct naming *naming)
{
	char **text = context;
	autofree char *before = *text;

	*text = xasprintf("%s%s;", before, naming->count ? naming->names[0].function : "?");
}

/* "leaf;caller;", with "?" for a frame that has no name. */
static inline char *chain_text(const struct call_chain *chain)
{
	char *text = xstrdup("");
	struct namer *namer;

	assert_null(namer_start(&namer));
	for (size_t i = 0; i < chain->frames.count; i++)
		namer_ask(namer, &chain->frames.items[i], i);
	namer_try_generated(namer, UINT64_MAX, append_name, &text);
	while (namer_progress(namer).answered < namer_progress(namer).asked)
		usleep(100);
	namer_collect(namer, append_name, &text);
	namer_free(namer);
	return text;
}
