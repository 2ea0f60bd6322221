#include "analysis/history.h"

#include "profile/rounding.h"

#define MAX_SPANS 128
/* A compaction leaves the newest alone, and cuts the others down to MAX_OLDER. */
#define NEWEST 16
#define MAX_OLDER 48
#define SLOT_BITS 8
#define MAGNITUDES 64

/* Numbers within a factor of two count as one. */
static int magnitude(uint64_t number)
{
	return MAGNITUDES - 1 - __builtin_clzll(number | 1);
}

static int age_of(const struct past *span, int64_t now_ns)
{
	return magnitude(minus_or_zero((uint64_t)now_ns, (uint64_t)span->part.end_ns));
}

/* Adds each span to the newest one of its site, trail and age. Returns how many are left. */
static size_t merge_alike(struct past *spans, size_t count, int64_t now_ns)
{
	struct past *slots[1 << SLOT_BITS] = { 0 }, *first = spans + count;

	for (size_t i = count; i--;) {
		struct past span = spans[i], *alike;
		int age = age_of(&span, now_ns);
		uint32_t hash = (span.site * 31 + span.trail) * MAGNITUDES + (uint32_t)age;
		uint8_t slot = (uint8_t)(hash * 0x9e3779b1U >> (32 - SLOT_BITS));

		while ((alike = slots[slot]) &&
		       (alike->site != span.site || alike->trail != span.trail ||
			age_of(alike, now_ns) != age))
			slot++;
		if (alike) {
			alike->part.start_ns = MIN(alike->part.start_ns, span.part.start_ns);
			alike->part.ns += span.part.ns;
		} else {
			*(slots[slot] = --first) = span;
		}
	}
	count -= (size_t)(first - spans);
	memmove(spans, first, count * sizeof(*spans));
	return count;
}

/* Marks the `wanted` heaviest, of which there must be as many. Among equals the newest win. */
static void mark_heaviest(const struct past *spans, size_t count, size_t wanted, bool *heavy)
{
	size_t sizes[MAGNITUDES] = { 0 };
	uint8_t magnitudes[MAX_SPANS];
	int least = MAGNITUDES - 1;

	for (size_t i = 0; i < count; i++)
		sizes[magnitudes[i] = (uint8_t)magnitude(round_weight(spans[i].part.ns))]++;
	for (; least && sizes[least] < wanted; least--)
		wanted -= sizes[least];
	for (size_t i = count; i--;) {
		bool on_edge = magnitudes[i] == least && wanted;

		heavy[i] = magnitudes[i] > least || on_edge;
		wanted -= on_edge;
	}
}

/* If merging is not enough, the lightest lose their trails, and then their place. */
static size_t compact(struct past *spans, size_t count, int64_t now_ns)
{
	bool heavy[MAX_SPANS];
	size_t kept = 0;

	count = merge_alike(spans, count, now_ns);
	if (count <= MAX_OLDER)
		return count;
	mark_heaviest(spans, count, MAX_OLDER / 2, heavy);
	for (size_t i = 0; i < count; i++)
		spans[i].trail = heavy[i] ? spans[i].trail : EMPTY_TRAIL;
	count = merge_alike(spans, count, now_ns);
	if (count <= MAX_OLDER)
		return count;
	mark_heaviest(spans, count, MAX_OLDER, heavy);
	for (size_t i = 0; i < count; i++)
		if (heavy[i])
			spans[kept++] = spans[i];
	return kept;
}

void history_add(history *spans, struct past span)
{
	if (spans->count == MAX_SPANS) {
		size_t older = compact(spans->items, MAX_SPANS - NEWEST, span.part.end_ns);

		memmove(spans->items + older, spans->items + MAX_SPANS - NEWEST,
			NEWEST * sizeof(span));
		spans->count = older + NEWEST;
	}
	vec_push(spans, span);
}
