#include "analysis/timeline.h"

#define FIRST_THRESHOLD_NS 10000

/* An event that is lighter than the threshold survives by chance, and then weighs as much. */
static bool survives(struct event *event, double threshold_ns)
{
	if (event_ns(event) >= threshold_ns)
		return true;

	uint64_t mixed =
		((uint64_t)event->start_ns + (uint64_t)threshold_ns) * 0x9e3779b97f4a7c15ULL;
	double draw =
		(double)(((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93ULL) >> 32) / (1ULL << 32);

	if (event_ns(event) <= draw * threshold_ns)
		return false;
	event->sampled = true;
	event->ns = (float)threshold_ns;
	return true;
}

static void thin_out(struct timeline *timeline)
{
	timeline->threshold_ns = MAX(2 * timeline->threshold_ns, FIRST_THRESHOLD_NS);
	timeline->count = 0;
	vec_each(events, &timeline->lineages) {
		size_t kept = 0;

		vec_each(event, events)
			if (survives(event, timeline->threshold_ns))
				events->items[kept++] = *event;
		timeline->count += events->count = kept;
		events->capacity = kept + 1;
		events->items =
			xreallocarray(events->items, events->capacity, sizeof(struct event));
	}
}

void timeline_add(struct timeline *timeline, uint32_t lineage, struct event event)
{
	while (timeline->count >= TIMELINE_MAX_EVENTS)
		thin_out(timeline);
	if (!survives(&event, timeline->threshold_ns))
		return;
	vec_push(vec_at(&timeline->lineages, lineage), event);
	timeline->count++;
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

/* A wait that was joined from several attempts stands for all that its thread did in between. */
static void drop_nested(event_list *events)
{
	int64_t blocked_until_ns = INT64_MIN;
	size_t kept = 0;

	vec_each(event, events) {
		if (!event->blocked && event->end_ns < blocked_until_ns)
			continue;
		if (event->lock)
			blocked_until_ns = event->end_ns;
		events->items[kept++] = *event;
	}
	events->count = kept;
}

void timeline_finish(struct timeline *timeline, size_t lineages)
{
	vec_at(&timeline->lineages, lineages);
	timeline->lineages.count = lineages;
	vec_each(events, &timeline->lineages) {
		size_t sorted = 1;

		while (sorted < events->count &&
		       compare_events(&events->items[sorted - 1], &events->items[sorted]) <= 0)
			sorted++;
		if (sorted < events->count)
			vec_sort(events, compare_events);
		drop_nested(events);
	}
}

void timeline_free(struct timeline *timeline)
{
	vec_each(events, &timeline->lineages)
		vec_free(events);
	vec_free(&timeline->lineages);
}
