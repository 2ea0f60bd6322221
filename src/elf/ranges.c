#include "elf/ranges.h"

#include "base/search.h"

/* How many ranges inside another are stepped over to find the outer one. */
#define MAX_NESTED 32

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->bytes, a->bytes) ?: COMPARE(a->value, b->value);
}

void ranges_sort(struct ranges *ranges)
{
	vec_sort(&ranges->all, compare_ranges);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t past = SEARCH_FIRST(i, ranges->all.count, ranges->all.items[i].start > address);

	for (size_t back = 1; back <= MIN(past, MAX_NESTED); back++) {
		const struct range *range = &ranges->all.items[past - back];

		if (address - range->start < range->bytes)
			return range;
	}
	return NULL;
}
