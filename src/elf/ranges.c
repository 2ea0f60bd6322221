#include "elf/ranges.h"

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
	size_t low = 0, high = ranges->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->all.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= MIN(low, MAX_NESTED); back++) {
		const struct range *range = &ranges->all.items[low - back];

		if (address - range->start < range->bytes)
			return range;
	}
	return NULL;
}
