/*
 * A waiter asks for the GIL when its time limit is up, so the wait that the holder ends is brief,
 * and is seldom kept. Those that are kept show which threads were holding the GIL about then.
 */
#include "analysis/gil.h"

#include "base/search.h"

/* So many releases on either side of a wait are looked at. */
#define NEARBY 16
/* Threads looked at, in all, for waits with no telling release nearby. */
#define SEARCH_STEPS 2000000

struct release {
	uint32_t pid;
	uint32_t holder; /* a lineage */
	int64_t at_ns;
};

struct search {
	const struct ledger *ledger;
	VEC(struct release) releases; /* by process, then by time */
	int64_t steps_left;
};

static int compare_releases(const void *left, const void *right)
{
	const struct release *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->at_ns, b->at_ns);
}

static uint32_t pid_of(const struct ledger *ledger, uint32_t lineage)
{
	return ledger->recording->threads.items[ledger->cast.lineages.items[lineage].last].pid;
}

static bool is_for_gil(const struct ledger *ledger, const struct event *event)
{
	return event->lock && ledger_site_at(ledger, event->place)->reason == REASON_GIL;
}

static bool was_active(const struct ledger *ledger, uint32_t lineage, int64_t at_ns)
{
	const struct lineage *life = &ledger->cast.lineages.items[lineage];
	const event_list *events = &ledger->timeline.lineages.items[lineage];
	size_t i = SEARCH_FIRST(n, events->count, events->items[n].start_ns > at_ns);

	return life->start_ns <= at_ns && at_ns < life->end_ns &&
	       !(i && events->items[i - 1].blocked && events->items[i - 1].end_ns >= at_ns);
}

/* The active thread that released the GIL soonest after this time, or else last before it. */
static uint32_t by_releases(const struct search *search, uint32_t pid, int64_t at_ns)
{
	const struct release *all = search->releases.items, key = { pid, .at_ns = at_ns };
	size_t count = search->releases.count;
	size_t next = SEARCH_FIRST(n, count, compare_releases(&all[n], &key) >= 0);

	for (size_t i = next; i < MIN(count, next + NEARBY) && all[i].pid == pid; i++)
		if (was_active(search->ledger, all[i].holder, at_ns))
			return all[i].holder;
	for (size_t i = next; i-- > minus_or_zero(next, NEARBY) && all[i].pid == pid;)
		if (was_active(search->ledger, all[i].holder, at_ns))
			return all[i].holder;
	return NO_LINEAGE;
}

/* A function in C may keep the GIL for the whole recording. */
static uint32_t only_active(struct search *search, uint32_t pid, int64_t at_ns)
{
	const struct ledger *ledger = search->ledger;
	uint32_t found = NO_LINEAGE;

	for (uint32_t lineage = 0; lineage < ledger->cast.lineages.count; lineage++) {
		if (--search->steps_left < 0)
			return NO_LINEAGE;
		if (pid_of(ledger, lineage) != pid || !was_active(ledger, lineage, at_ns))
			continue;
		if (found != NO_LINEAGE)
			return NO_LINEAGE;
		found = lineage;
	}
	return found;
}

static void find_holder(struct search *search, uint32_t pid, struct event *wait)
{
	int64_t middle_ns = wait->start_ns + (wait->end_ns - wait->start_ns) / 2;

	wait->by = by_releases(search, pid, middle_ns);
	if (wait->by == NO_LINEAGE)
		wait->by = only_active(search, pid, middle_ns);
	wait->by_holder = wait->by != NO_LINEAGE;
}

void gil_find_holders(struct ledger *ledger)
{
	struct search search = { ledger, .steps_left = SEARCH_STEPS };
	uint32_t lineages = (uint32_t)ledger->cast.lineages.count;

	for (uint32_t lineage = 0; lineage < lineages; lineage++)
		vec_each(event, &ledger->timeline.lineages.items[lineage])
			if (event->by != NO_LINEAGE && is_for_gil(ledger, event))
				vec_push(&search.releases,
					 (struct release){ pid_of(ledger, lineage), event->by,
							   event->end_ns });
	vec_sort(&search.releases, compare_releases);
	for (uint32_t lineage = 0; lineage < lineages; lineage++)
		vec_each(event, &ledger->timeline.lineages.items[lineage])
			if (event->by == NO_LINEAGE && is_for_gil(ledger, event))
				find_holder(&search, pid_of(ledger, lineage), event);
	vec_free(&search.releases);
}
