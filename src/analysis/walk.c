#include "analysis/walk.h"

#include "base/search.h"

/* Of waits within waits. A convoy does not nest, so it may be of any length. */
#define MAX_DEPTH 32
/* Moves from thread to thread at one instant. Only a damaged recording has more than a few. */
#define MAX_HOPS 64

/* One part of a walk, which ends at from_ns. */
struct leg {
	const struct leg *outer;
	int64_t from_ns;
	double scale;
	bool sampled;
	int depth;
	const struct event *wait; /* that it explains, or NULL */
};

struct position {
	uint32_t lineage;
	int64_t at_ns;
};

static int compare_handovers(const void *left, const void *right)
{
	const struct handover *a = left, *b = right;

	return COMPARE(a->object, b->object) ?: COMPARE(a->at_ns, b->at_ns);
}

/* The one lock that the event waits for, or NO_OBJECT. */
static uint32_t lock_of(const struct ledger *ledger, const struct event *event)
{
	uint32_t object = event->lock ? ledger_place(ledger, event->place)->object : NO_OBJECT;
	const struct object *known = recording_object(ledger->recording, object);
	bool is_one = !known->many && (known->kind == OBJECT_LOCK || known->kind == OBJECT_FILE);

	return is_one ? object : NO_OBJECT;
}

void walker_init(struct walker *walker, const struct ledger *ledger)
{
	*walker = (struct walker){ .ledger = ledger };
	vec_each(events, &ledger->timeline.lineages)
		vec_each(event, events)
			if (event->by != NO_LINEAGE && lock_of(ledger, event))
				vec_push(&walker->handovers,
					 (struct handover){ lock_of(ledger, event), event->by,
							    event->end_ns });
	vec_sort(&walker->handovers, compare_handovers);
}

void walker_free(struct walker *walker)
{
	vec_free(&walker->handovers);
}

static void tell_stretch(const struct walker *walker, const struct leg *leg, uint32_t lineage,
			 int64_t from_ns, int64_t to_ns)
{
	if (walker->visitor.stretch && to_ns > from_ns)
		walker->visitor.stretch(
			walker->visitor.context,
			(struct stretch){ lineage, (float)leg->scale, from_ns, to_ns });
}

/* The event's weight between two times. */
static double weight_within(const struct event *event, int64_t from_ns, int64_t to_ns)
{
	return profile_clip((struct wait_part){ event->start_ns, event->end_ns, event_ns(event) },
			    from_ns, to_ns)
		.ns;
}

static void tell_cause(const struct walker *walker, const struct leg *leg, struct position at,
		       const struct event *event)
{
	double ns = leg->scale * weight_within(event, leg->from_ns, at.at_ns);

	if (ns > 0)
		walker->visitor.cause(walker->visitor.context, at.lineage, event, ns,
				      leg->sampled || event->sampled);
}

/* In a deadlock, the walk comes round to a wait that it is already explaining. */
static bool can_follow(const struct walker *walker, const struct leg *leg,
		       const struct event *event)
{
	if (event->by == NO_LINEAGE || (walker->stays && leg->wait) || leg->depth >= MAX_DEPTH)
		return false;
	for (; leg; leg = leg->outer)
		if (leg->wait == event)
			return false;
	return true;
}

/*
 * Work arrives because its supplier got done, so all that the supplier did before is a cause. A
 * lock's holder is a cause only during the wait. Where locks are not known apart, a wait at the
 * site that is being explained is taken for one in the same queue.
 */
static bool is_detour(const struct ledger *ledger, const struct leg *leg, const struct event *event)
{
	if (event->sampled || event->by_holder || lock_of(ledger, event))
		return true;
	return event->lock && !(leg->wait && ledger_site_at(ledger, leg->wait->place) ==
						     ledger_site_at(ledger, event->place));
}

/* A sampled wait stands for many, and so does all that is found inside it. */
static struct leg leg_into(const struct leg *outer, const struct event *wait)
{
	double length_ns = (double)(wait->end_ns - wait->start_ns);

	return (struct leg){
		outer,
		MAX(outer->from_ns, wait->start_ns),
		length_ns > 0 ? outer->scale * event_ns(wait) / length_ns : 0,
		outer->sampled || wait->sampled,
		outer->depth + 1,
		wait,
	};
}

static int64_t walk_back(struct walker *walker, const struct leg *leg, struct position at);

/*
 * The last waker of a lock's waiter need not be the one who kept it waiting. Each earlier hand-over
 * of that lock shows who held it then, so the wait is cut at those. Returns the time reached.
 */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static int64_t walk_holders(struct walker *walker, const struct leg *leg, int64_t to_ns)
{
	const struct handover *all = walker->handovers.items;
	struct handover last = { walker->stays ? NO_OBJECT : lock_of(walker->ledger, leg->wait),
				 leg->wait->by, to_ns };
	size_t i = SEARCH_FIRST(n, walker->handovers.count, compare_handovers(&all[n], &last) >= 0);
	struct leg part = *leg;

	/* In a wait that is cut short, the next hand-over tells more than its own last one. */
	if (to_ns < leg->wait->end_ns && i < walker->handovers.count &&
	    all[i].object == last.object)
		last.holder = all[i].holder;
	for (;; last = all[--i]) {
		bool is_cut =
			i && all[i - 1].object == last.object && all[i - 1].at_ns > leg->from_ns;

		part.from_ns = is_cut ? all[i - 1].at_ns : leg->from_ns;

		int64_t reached_ns =
			walk_back(walker, &part, (struct position){ last.holder, last.at_ns });

		if (!is_cut || --walker->steps_left <= 0)
			return reached_ns;
	}
}

/* Goes back through one thread's events, and returns where the walk goes on. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct position walk_thread(struct walker *walker, const struct leg *leg, struct position at)
{
	const struct ledger *ledger = walker->ledger;
	const struct lineage *lineage = &ledger->cast.lineages.items[at.lineage];
	const event_list *events = &ledger->timeline.lineages.items[at.lineage];
	size_t i = SEARCH_FIRST(n, events->count, events->items[n].start_ns >= at.at_ns);

	while (i-- && events->items[i].end_ns >= leg->from_ns) {
		const struct event *event = &events->items[i];
		int64_t end_ns = MIN(event->end_ns, at.at_ns);

		if (--walker->steps_left <= 0) {
			tell_stretch(walker, leg, at.lineage, end_ns, at.at_ns);
			return (struct position){ at.lineage, end_ns };
		}
		if (!can_follow(walker, leg, event)) {
			tell_cause(walker, leg, at, event);
			continue;
		}

		struct leg inner = leg_into(leg, event);

		if (inner.scale <= 0 || end_ns <= inner.from_ns)
			continue;
		if (event->sampled) {
			if (walker->visitor.detour)
				walker->visitor.detour(walker->visitor.context, at.lineage,
						       inner.scale *
							       (double)(end_ns - inner.from_ns));
			walk_holders(walker, &inner, end_ns);
			continue;
		}
		tell_stretch(walker, leg, at.lineage, end_ns, at.at_ns);
		if (!is_detour(ledger, leg, event))
			return (struct position){ event->by, end_ns };
		return (struct position){ at.lineage, walk_holders(walker, &inner, end_ns) };
	}

	bool goes_on = lineage->creator != NO_LINEAGE && lineage->start_ns > leg->from_ns &&
		       !walker->stays;
	int64_t from_ns = goes_on ? MIN(lineage->start_ns, at.at_ns) : leg->from_ns;

	tell_stretch(walker, leg, at.lineage, from_ns, at.at_ns);
	return (struct position){ goes_on ? lineage->creator : at.lineage, from_ns };
}

/* Returns the time that it reached, which is the leg's start unless the steps ran out. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int64_t walk_back(struct walker *walker, const struct leg *leg, struct position at)
{
	for (int hops = 0; at.at_ns > leg->from_ns && walker->steps_left > 0;) {
		struct position next = walk_thread(walker, leg, at);

		hops = next.at_ns < at.at_ns ? 0 : hops + 1;
		if (hops > MAX_HOPS) {
			tell_stretch(walker, leg, at.lineage, leg->from_ns, at.at_ns);
			return leg->from_ns;
		}
		at = next;
	}
	return at.at_ns;
}

double walk_stretch(struct walker *walker, uint32_t lineage, int64_t from_ns, int64_t to_ns)
{
	struct leg leg = { .from_ns = from_ns, .scale = 1 };

	return (double)(to_ns - walk_back(walker, &leg, (struct position){ lineage, to_ns }));
}

double walk_wait(struct walker *walker, uint32_t lineage, const struct event *wait, double ns)
{
	struct leg whole = { .from_ns = wait->start_ns, .scale = ns / event_ns(wait) };
	struct leg leg = leg_into(&whole, wait);

	if (wait->by == NO_LINEAGE || leg.scale <= 0) {
		if (!walker->stays)
			tell_cause(walker, &whole, (struct position){ lineage, wait->end_ns },
				   wait);
		return ns;
	}
	/* What is exact inside this wait is exact, whatever the wait stands for. */
	leg.sampled = false;
	return leg.scale * (double)(wait->end_ns - walk_holders(walker, &leg, wait->end_ns));
}
