#include "analysis/stalls.h"

#include "base/search.h"

#define LEAST_WAIT_NS ((int64_t)NS_PER_MS)
/* A shorter spell has too few samples to say where it went. */
#define LEAST_SPELL_NS (20 * (int64_t)NS_PER_MS)
/* An event loop that is kept from its events for so long is blocked, however often that happens. */
#define LEAST_TURN_NS (50 * (int64_t)NS_PER_MS)
/* With less, the loop was in a long wait, or in many that were too brief to be kept. */
#define BUSY_TURN_SHARE 0.75
#define LEAST_SPELLS 3
#define UNUSUAL_FACTOR 10
/* With this share of a site's waits, an object sets the site's median. */
#define TYPICAL_SHARE 0.75
/* Or one convoy would fill the list. */
#define STALLS_OF_ONE_KIND 3
#define STEPS_FOR_EACH 100000

struct candidate {
	struct stall stall;
	uint32_t lineage;
	const struct event *wait; /* NULL for a spell */
};

/* The longest first, and no more than a few of one kind. */
typedef VEC(struct candidate) shortlist;

static void consider(shortlist *list, struct candidate candidate)
{
	size_t at = 0, alike = 0, kept;

	for (; at < list->count && list->items[at].stall.length_ns >= candidate.stall.length_ns;
	     at++)
		alike += list->items[at].stall.site == candidate.stall.site;
	if (at == MAX_STALLS || alike++ == STALLS_OF_ONE_KIND)
		return;
	vec_push(list, candidate);
	memmove(&list->items[at + 1], &list->items[at], (list->count - 1 - at) * sizeof(candidate));
	list->items[at] = candidate;
	for (kept = ++at; at < list->count; at++)
		if (list->items[at].stall.site != candidate.stall.site ||
		    alike++ < STALLS_OF_ONE_KIND)
			list->items[kept++] = list->items[at];
	list->count = MIN(kept, MAX_STALLS);
}

static int64_t bar_ns(const shortlist *list)
{
	return list->count == MAX_STALLS ? list->items[MAX_STALLS - 1].stall.length_ns
					 : LEAST_WAIT_NS;
}

/* From a wake-up to the next block that was kept. */
struct spell {
	int64_t start_ns;
	int64_t length_ns;
	double running_ns;
	double queued_ns;
	double in_loop_ns; /* of its running time */
};

static int compare_spells(const void *left, const void *right)
{
	return COMPARE(((const struct spell *)left)->length_ns,
		       ((const struct spell *)right)->length_ns);
}

typedef VEC(struct spell) spell_list;

static bool is_queued(const struct ledger *ledger, const struct event *event)
{
	return !event->blocked && ledger_site_at(ledger, event->place)->reason != REASON_NONE;
}

/* Of the next event in a direction, leaving out waits for a CPU. */
static bool is_next_in_loop(const struct ledger *ledger, const event_list *events,
			    const struct event *event, int step)
{
	for (size_t at = event - events->items + step; at < events->count; at += step)
		if (!is_queued(ledger, &events->items[at]))
			return site_is_in_loop(ledger_site_at(ledger, events->items[at].place));
	return false;
}

/* A lone sample that lacks frames is taken to be where its neighbours are. */
static bool is_in_loop(const struct ledger *ledger, const event_list *events,
		       const struct event *event)
{
	const struct site_sums *site = ledger_site_at(ledger, event->place);

	return site_is_in_loop(site) || (!event->blocked && site->partial_ns > site->ns / 2 &&
					 is_next_in_loop(ledger, events, event, -1) &&
					 is_next_in_loop(ledger, events, event, 1));
}

/* A turn is an event loop's time in callbacks, with the waits in them, until it is seen outside. */
static void list_turns(const struct ledger *ledger, uint32_t lineage, spell_list *turns)
{
	const struct lineage *life = &ledger->cast.lineages.items[lineage];
	const event_list *events = &ledger->timeline.lineages.items[lineage];
	struct spell turn = { 0 };
	/* A script that starts and only computes has no loop yet. An older thread may have one. */
	bool has_polled = life->start_ns <= 0;

	vec_each(event, events) {
		const struct site_sums *site = ledger_site_at(ledger, event->place);

		if (is_queued(ledger, event)) {
			turn.queued_ns += event_ns(event);
		} else if (is_in_loop(ledger, events, event)) {
			turn.running_ns += event->blocked || site->hidden ? 0 : event_ns(event);
		} else {
			turn.length_ns = event->start_ns - turn.start_ns;
			if (has_polled && turn.length_ns > 0)
				vec_push(turns, turn);
			turn = (struct spell){ .start_ns = event->end_ns };
			has_polled |= site->reason == REASON_POLL;
		}
	}
	turn.length_ns = MIN(life->end_ns, ledger->view->to_ns) - turn.start_ns;
	if (has_polled && turn.length_ns > 0)
		vec_push(turns, turn);
}

/* Leaves in `long_turns` those that block the loop by running, in the order of time. */
static void consider_turns(const struct ledger *ledger, uint32_t lineage, spell_list *long_turns,
			   shortlist *list)
{
	autovec spell_list turns = { 0 };
	uint32_t group = ledger->cast.group_of[ledger->cast.lineages.items[lineage].last];

	list_turns(ledger, lineage, &turns);
	vec_each(turn, &turns)
		if (MIN(turn->running_ns, (double)turn->length_ns) >= LEAST_TURN_NS &&
		    turn->running_ns + turn->queued_ns > BUSY_TURN_SHARE * (double)turn->length_ns)
			vec_push(long_turns, *turn);
	if (!long_turns->count)
		return;
	vec_sort(&turns, compare_spells);
	vec_each(turn, long_turns)
		consider(list,
			 (struct candidate){ { turn->start_ns, turn->length_ns,
					       turns.items[(turns.count - 1) / 2].length_ns,
					       .site = UINT32_MAX - group, .blocks_loop = true },
					     .lineage = lineage });
}

static bool overlaps(const spell_list *turns, int64_t from_ns, int64_t to_ns)
{
	size_t i = SEARCH_FIRST(n, turns->count,
				turns->items[n].start_ns + turns->items[n].length_ns > from_ns);

	return i < turns->count && turns->items[i].start_ns < to_ns;
}

static void consider_waits(const struct ledger *ledger, uint32_t lineage, const spell_list *turns,
			   shortlist *list)
{
	vec_each(event, &ledger->timeline.lineages.items[lineage]) {
		if (event->end_ns - event->start_ns < bar_ns(list))
			continue;

		const struct site_sums *site = ledger_site_at(ledger, event->place);
		struct stall stall = { event->start_ns, event->end_ns - event->start_ns,
				       .site = ledger_place(ledger, event->place)->site,
				       .reason = site->reason,
				       .blocks_loop = site_blocks_loop(site) };

		/* A brief wait is only a part of the turn that is told. */
		if (stall.length_ns < LEAST_TURN_NS &&
		    overlaps(turns, event->start_ns, event->end_ns))
			continue;
		if (!site->idle && !site->hidden &&
		    (site->reason != REASON_TIMER || stall.blocks_loop))
			consider(list, (struct candidate){ stall, lineage, event });
	}
}

/* A thread's start and its exit are no spells. Returns true if some of its blocks were sampled. */
static bool list_spells(const struct ledger *ledger, uint32_t lineage, spell_list *spells)
{
	const struct lineage *life = &ledger->cast.lineages.items[lineage];
	struct spell spell = { .start_ns = -1 };
	bool sampled = false;

	vec_each(event, &ledger->timeline.lineages.items[lineage]) {
		const struct site_sums *site = ledger_site_at(ledger, event->place);

		if (!event->blocked) {
			if (!site->hidden)
				*(site->reason == REASON_NONE ? &spell.running_ns
							      : &spell.queued_ns) +=
					event_ns(event);
			if (site_blocks_loop(site))
				spell.in_loop_ns += event_ns(event);
			continue;
		}
		spell.length_ns = event->start_ns - spell.start_ns;
		if (spell.start_ns >= 0)
			vec_push(spells, spell);
		spell = (struct spell){ .start_ns = event->end_ns };
		sampled |= event->sampled;
	}
	spell.length_ns = MIN(life->end_ns, ledger->view->to_ns) - spell.start_ns;
	if (spell.start_ns >= 0 && spell.length_ns > 0 &&
	    !ledger->recording->threads.items[life->last].last.ended)
		vec_push(spells, spell);
	return sampled;
}

/* Where blocks were sampled, spells run together by chance, so the bar is set higher. */
static void consider_spells(const struct ledger *ledger, uint32_t lineage, const spell_list *turns,
			    shortlist *list)
{
	autovec spell_list spells = { 0 };
	bool sampled = list_spells(ledger, lineage, &spells), any = false;

	vec_each(spell, &spells)
		any |= spell->running_ns >= LEAST_SPELL_NS && spell->length_ns >= bar_ns(list);
	if (!any || spells.count < LEAST_SPELLS)
		return;
	vec_sort(&spells, compare_spells);

	int64_t usual_ns = spells.items[(spells.count - 1) / 2].length_ns;
	int64_t base_ns = sampled ? spells.items[(spells.count - 1) * 9 / 10].length_ns : usual_ns;
	uint32_t group = ledger->cast.group_of[ledger->cast.lineages.items[lineage].last];

	vec_each(spell, &spells)
		if (MIN(spell->running_ns, (double)spell->length_ns) >=
			    (double)MAX(UNUSUAL_FACTOR * base_ns, LEAST_SPELL_NS) &&
		    spell->running_ns + spell->queued_ns > (double)spell->length_ns / 2 &&
		    !overlaps(turns, spell->start_ns, spell->start_ns + spell->length_ns))
			consider(list, (struct candidate){ { spell->start_ns, spell->length_ns,
							     usual_ns, .site = UINT32_MAX - group,
							     .blocks_loop = spell->in_loop_ns >
									    spell->running_ns / 2 },
							   .lineage = lineage });
}

/* One slow peer may share a site with quick ones, which say nothing of what is usual for it. */
static int64_t usual_wait_ns(const struct ledger *ledger, const struct place *place,
			     int64_t length_ns)
{
	const struct site_sums *site = &ledger->sites.items[place->site];
	double usual_ns = (double)lengths_quantile(&site->lengths, 0.5);
	double ns = 0, waits = 0;

	vec_each(id, &site->places) {
		const struct place *each = ledger_place(ledger, *id);

		ns += each->object == place->object ? each->ns : 0;
		waits += each->object == place->object ? each->waits : 0;
	}
	if (waits >= LEAST_SPELLS && waits < TYPICAL_SHARE * site->waits)
		usual_ns = MAX(usual_ns, (ns - (double)length_ns) / (waits - 1));
	return (int64_t)usual_ns;
}

/* A spell goes by the name that its thread had halfway through. */
static uint32_t name_during(const struct ledger *ledger, const struct candidate *candidate)
{
	const event_list *events = &ledger->timeline.lineages.items[candidate->lineage];
	int64_t middle_ns = candidate->stall.start_ns + candidate->stall.length_ns / 2;
	size_t past = SEARCH_FIRST(i, events->count, events->items[i].start_ns > middle_ns);

	return (candidate->wait ?: &events->items[minus_or_zero(past, 1)])->name;
}

static struct stall explain(struct walker *walker, const struct candidate *candidate)
{
	const struct ledger *ledger = walker->ledger;
	struct stall stall = candidate->stall;
	struct blame blame = { 0 };

	stall.thread = ledger->cast.lineages.items[candidate->lineage].last;
	stall.name = name_during(ledger, candidate);
	blame_listen(&blame, walker, STEPS_FOR_EACH);
	if (candidate->wait) {
		const struct place *place = ledger_place(ledger, candidate->wait->place);

		blame_wait(&blame, walker, candidate->lineage, candidate->wait,
			   (double)stall.length_ns);
		stall.stack = trails_route_of_one(&ledger->trails, place->trail);
		stall.object = place->object;
		stall.usual_ns = usual_wait_ns(ledger, place, stall.length_ns);
	} else {
		blame.walked_ns = walk_stretch(walker, candidate->lineage, stall.start_ns,
					       stall.start_ns + stall.length_ns);
	}
	stall.causes = blame_causes(&blame, ledger, NULL);
	for (size_t i = stall.causes.largest.count; !candidate->wait && i--;)
		if (stall.causes.largest.items[i].reason == REASON_NONE)
			stall.stack = stall.causes.largest.items[i].stack;
	return stall;
}

void stalls_find(struct walker *walker, struct findings *findings)
{
	const struct ledger *ledger = walker->ledger;
	autovec shortlist list = { 0 };

	for (uint32_t lineage = 0; lineage < ledger->cast.lineages.count; lineage++) {
		autovec spell_list turns = { 0 };

		consider_turns(ledger, lineage, &turns, &list);
		consider_waits(ledger, lineage, &turns, &list);
		consider_spells(ledger, lineage, &turns, &list);
	}
	vec_each(candidate, &list)
		vec_push(&findings->stalls, explain(walker, candidate));
}
