/* Finds the range of addresses that holds an address. Ranges may nest. A zeroed set is empty. */
#pragma once

#include "base/vec.h"

struct range {
	uint64_t start;
	uint32_t bytes;
	uint32_t value;
};

struct ranges {
	VEC(struct range) all;
};

static inline void ranges_add(struct ranges *ranges, uint64_t start, uint64_t bytes, uint32_t value)
{
	if (bytes && bytes <= UINT32_MAX)
		vec_push(&ranges->all, (struct range){ start, (uint32_t)bytes, value });
}

/* Puts equal ranges next to each other, in order of value. */
void ranges_sort(struct ranges *ranges);
/* In a sorted set, the innermost range that holds the address, or NULL. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
