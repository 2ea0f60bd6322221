/* Remembers a number that took work to find, by its key. A zeroed one is empty. */
#pragma once

#include "base/intern.h"

#define MEMO_NONE UINT32_MAX
/* Past this many bytes of keys, it forgets them all. */
#define MEMO_MAX_BYTES (4 * MIB)

struct memo {
	struct intern keys;
	VEC(uint32_t) values;
};

static inline void memo_free(struct memo *memo)
{
	intern_free(&memo->keys);
	vec_free(&memo->values);
}

/* The key's value, for the caller to set if it is MEMO_NONE. It holds until the next call. */
static inline uint32_t *memo_at(struct memo *memo, const void *key, size_t size)
{
	if (memo->keys.bytes.count > MEMO_MAX_BYTES)
		memo_free(memo);

	uint32_t id = intern_add(&memo->keys, key, size);

	if (id == memo->values.count)
		vec_push(&memo->values, MEMO_NONE);
	return &memo->values.items[id];
}
