#include "profile/history.h"

#define MAX_SPANS 128
/* A compaction leaves the newest alone, and cuts the others down to MAX_OLDER. */
#define NEWEST 16
#define MAX_OLDER 48

/* Ages within a factor of two count as one. */
static int age_of(const struct past *span, int64_t now_ns)
{
	return __builtin_clzll(minus_or_zero((uint64_t)now_ns, (uint64_t)span->part.end_ns) | 1);
}

static int compare_kinds(const void *left, const void *right, void *now_ns)
{
	const struct past *a = left, *b = right;

	return COMPARE(a->site, b->site) ?: COMPARE(a->trail, b->trail) ?:
		COMPARE(age_of(a, *(int64_t *)now_ns), age_of(b, *(int64_t *)now_ns));
}

static int compare_weights(const void *left, const void *right)
{
	const struct past *a = left, *b = right;

	return COMPARE(b->part.ns, a->part.ns);
}

static int compare_ends(const void *left, const void *right)
{
	const struct past *a = left, *b = right;

	return COMPARE(a->part.end_ns, b->part.end_ns);
}

/* Makes one of those with a site, a trail and an age in common. Returns how many are left. */
static size_t merge_alike(struct past *spans, size_t count, int64_t now_ns)
{
	size_t last = 0;

	qsort_r(spans, count, sizeof(*spans), compare_kinds, &now_ns);
	for (size_t i = 1; i < count; i++) {
		struct wait_part *sum = &spans[last].part, part = spans[i].part;

		if (compare_kinds(&spans[last], &spans[i], &now_ns))
			spans[++last] = spans[i];
		else
			*sum = (struct wait_part){ MIN(sum->start_ns, part.start_ns),
						   MAX(sum->end_ns, part.end_ns),
						   sum->ns + part.ns };
	}
	qsort(spans, last + 1, sizeof(*spans), compare_weights);
	return last + 1;
}

/* If merging is not enough, the lightest lose their trails, and then their place. */
static void compact(history *spans)
{
	struct past *items = spans->items;
	int64_t now_ns = items[MAX_SPANS - 1].part.end_ns;
	size_t older = merge_alike(items, MAX_SPANS - NEWEST, now_ns);

	if (older > MAX_OLDER) {
		for (size_t i = MAX_OLDER / 2; i < older; i++)
			items[i].trail = EMPTY_TRAIL;
		older = merge_alike(items, older, now_ns);
		older = MIN(older, MAX_OLDER);
	}
	qsort(items, older, sizeof(*items), compare_ends);
	memmove(items + older, items + MAX_SPANS - NEWEST, NEWEST * sizeof(*items));
	spans->count = older + NEWEST;
}

void history_add(history *spans, struct past span)
{
	if (spans->count == MAX_SPANS)
		compact(spans);
	vec_push(spans, span);
}
