/* What each fuzz target defines, for libFuzzer or replay.c to call. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

typedef VEC(struct buffer) seed_list;

/* Adds well-formed inputs to start from. It runs at the top of the checkout. */
void fuzz_make_seeds(seed_list *seeds);

static inline struct buffer *seed_new(seed_list *seeds)
{
	return vec_at(seeds, seeds->count);
}

/* Appends a value as the given type. */
#define seed_put(seed, type, ...) buffer_add(seed, &(type){ __VA_ARGS__ }, sizeof(type))

#define fuzz_require(condition)                                                         \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

/* A block of exactly this size, so that ASan sees a read of even one byte too many. */
static inline void *fuzz_copy(const void *data, size_t bytes)
{
	return bytes ? memcpy(xmalloc(bytes), data, bytes) : xmalloc(0);
}
