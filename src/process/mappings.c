#include "process/mappings.h"

#include "base/search.h"

static size_t first_ending_after(const struct mappings *mappings, uint64_t address)
{
	return SEARCH_FIRST(i, mappings->all.count, mappings->all.items[i].end > address);
}

void mappings_add(struct mappings *mappings, const struct mapping *mapping)
{
	size_t first = first_ending_after(mappings, mapping->start), past = first;
	size_t total = mappings->all.count, count = 0;
	struct mapping pieces[3], *items;

	if (mapping->start >= mapping->end)
		return;
	items = vec_reserve(&mappings->all, total + 2);
	while (past < total && items[past].start < mapping->end)
		past++;
	if (first < past && items[first].start < mapping->start) {
		pieces[count] = items[first];
		pieces[count++].end = mapping->start;
	}
	pieces[count++] = *mapping;
	if (first < past && items[past - 1].end > mapping->end) {
		pieces[count] = items[past - 1];
		pieces[count++].start = mapping->end;
	}
	memmove(items + first + count, items + past, (total - past) * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	mappings->all.count = total - (past - first) + count;
}

void mappings_copy(struct mappings *to, const struct mappings *from)
{
	vec_reserve(&to->all, from->all.count);
	for (size_t i = 0; i < from->all.count; i++)
		vec_push(&to->all, from->all.items[i]);
}

const struct mapping *mappings_find_in(const struct mappings *mappings, uint64_t start,
				       uint64_t end)
{
	size_t at = first_ending_after(mappings, start);

	if (at == mappings->all.count || mappings->all.items[at].start >= end)
		return NULL;
	return &mappings->all.items[at];
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	return mappings_find_in(mappings, address, address + 1);
}
