#include "capture/merge.h"

/* Room past this is given back once a burst is over. */
#define RESTING_BYTES (2 * MIB)

static void *append(struct merge *merge, struct merge_entry entry)
{
	entry.offset = merge->bodies.count;
	merge->bodies.count += roundup(entry.bytes, 8);
	vec_reserve(&merge->bodies, merge->bodies.count);
	vec_push(&merge->entries, entry);
	return merge->bodies.items + entry.offset;
}

void *merge_add(struct merge *merge, enum message_kind kind, uint64_t time_ns, size_t bytes)
{
	return append(merge, (struct merge_entry){ .time_ns = time_ns,
						   .arrival = merge->arrivals++,
						   .bytes = (uint32_t)bytes,
						   .kind = kind });
}

void merge_warm(struct merge *merge, size_t bytes)
{
	buffer_warm(&merge->bodies, bytes);
	merge->warm_bytes = bytes;
}

static void give_back_room(struct merge *merge)
{
	vec_free(&merge->entries);
	merge->bodies.capacity = merge->warm_bytes;
	merge->bodies.items = xreallocarray(merge->bodies.items, merge->warm_bytes, 1);
}

void merge_absorb(struct merge *merge, struct merge *later)
{
	uint64_t arrivals = merge->arrivals + later->arrivals;

	vec_each(entry, &later->entries)
		entry->arrival += merge->arrivals;
	if (later->bodies.count > merge->bodies.count) {
		struct merge larger = *later;

		*later = *merge;
		*merge = larger;
	}
	vec_each(entry, &later->entries)
		memcpy(append(merge, *entry), later->bodies.items + entry->offset, entry->bytes);
	merge->arrivals = arrivals;
	if (later->bodies.capacity >
	    MAX(later->warm_bytes + RESTING_BYTES, 4 * merge->bodies.count))
		give_back_room(later);
	later->bodies.count = later->entries.count = later->arrivals = 0;
}

static int compare_times(const void *left, const void *right)
{
	const struct merge_entry *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->arrival, b->arrival);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct merge_entry *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

static size_t show(struct merge *merge, uint64_t until_ns, message_handler *handler, void *context)
{
	size_t shown = 0;

	vec_sort(&merge->entries, compare_times);
	for (; shown < merge->entries.count; shown++) {
		const struct merge_entry *entry = &merge->entries.items[shown];

		if (entry->time_ns > until_ns)
			break;
		handler(context, &(struct message){ entry->kind, entry->time_ns,
						    merge->bodies.items + entry->offset });
	}
	return shown;
}

void merge_deliver(struct merge *merge, uint64_t until_ns, message_handler *handler, void *context)
{
	size_t shown = show(merge, until_ns, handler, context);

	if (!shown)
		return;
	merge->entries.count -= shown;
	memmove(merge->entries.items, merge->entries.items + shown,
		merge->entries.count * sizeof(*merge->entries.items));

	/* Slides what is left to the front, lowest first so that nothing is overwritten. */
	vec_sort(&merge->entries, compare_offsets);
	merge->bodies.count = 0;
	vec_each(entry, &merge->entries) {
		memmove(merge->bodies.items + merge->bodies.count,
			merge->bodies.items + entry->offset, entry->bytes);
		entry->offset = merge->bodies.count;
		merge->bodies.count += roundup(entry->bytes, 8);
	}
}

void merge_peek(struct merge *merge, message_handler *handler, void *context)
{
	show(merge, UINT64_MAX, handler, context);
}

void merge_free(struct merge *merge)
{
	vec_free(&merge->bodies);
	vec_free(&merge->entries);
}
