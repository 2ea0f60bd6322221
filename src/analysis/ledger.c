#include "analysis/ledger.h"

#include "analysis/pieces.h"
#include "analysis/retries.h"
#include "profile/labels.h"

/* How long the processes of a recording may take to die. */
#define DYING_NS ((int64_t)NS_PER_S / 2)
/* Past this many places, new ones have no object; past as many wakings, new ones have no trail. */
#define MAX_DETAILS 500000
#define SPARE_VISITORS 128
/*
 * So many of the program's own functions tell sites apart. Objects can join sites again. A sleep
 * has only its callers to be known by, and the first of them are often wrappers.
 */
#define OWN_STEPS 2
#define OWN_STEPS_WITH_OBJECT 3
#define OWN_STEPS_OF_SLEEP 4

struct span_kind {
	uint32_t group;
	uint8_t reason;
	uint8_t idle;
	uint8_t hidden;
	uint8_t lock;
};

struct site_key {
	struct span_kind kind;
	uint32_t symbol;
	uint32_t call; /* steps, each plus 1 */
	uint32_t own[OWN_STEPS_OF_SLEEP];
};

struct place_key {
	struct span_kind kind;
	uint32_t trail;
	uint32_t object;
};

struct clerk {
	struct ledger *ledger;
	const struct idle_judge *judge;
	struct pieces pieces;
	struct retries retries;
	struct intern site_keys;
	struct intern place_keys;
	struct intern waking_keys;
};

/* Where a thread waits for a CPU has no bearing on why. Running time goes by one function. */
static struct site_key site_key_for(const struct ledger *ledger, const struct place_key *place,
				    enum thread_state state)
{
	const struct trail *trail = trails_get(&ledger->trails, place->trail);
	struct site_key key = {
		place->kind, .symbol = recording_object(ledger->recording, place->object)->symbol
	};
	size_t wanted = state == STATE_RUNNING		     ? 1
			: place->object			     ? OWN_STEPS_WITH_OBJECT
			: place->kind.reason == REASON_TIMER ? OWN_STEPS_OF_SLEEP
							     : OWN_STEPS;
	size_t own = 0;

	if (state == STATE_RUNNABLE || !trail->count)
		return key;
	for (size_t i = 0; i < trail->count && own < wanted; i++)
		if (ledger->trails.steps.items[trail->steps[i]].role == ROLE_OWN)
			key.own[own++] = trail->steps[i] + 1;
	if (state != STATE_RUNNING || !own)
		key.call = trail->steps[0] + 1;
	/* Without names of its own, a program is told apart by whatever its trail has. */
	for (size_t i = 0; !own && state != STATE_RUNNING && i + 1 < trail->count && i < wanted;
	     i++)
		key.own[i] = trail->steps[i + 1] + 1;
	return key;
}

static uint32_t place_for(struct clerk *clerk, const struct span *span)
{
	struct ledger *ledger = clerk->ledger;
	struct place_key key = {
		{ ledger->cast.group_of_name[span->name], (uint8_t)span->reason, span->idle,
		  span->hidden, span->lock },
		trails_of_stack(&ledger->trails, span->stack),
		span->object,
	};

	if (ledger->places.count >= MAX_DETAILS &&
	    intern_find(&clerk->place_keys, &key, sizeof(key)) == INTERN_NONE)
		key.object = NO_OBJECT;

	uint32_t id = intern_add(&clerk->place_keys, &key, sizeof(key));

	if (id < ledger->places.count)
		return id;

	struct site_key site_key = site_key_for(ledger, &key, span->state);
	uint32_t site = intern_add(&clerk->site_keys, &site_key, sizeof(site_key));

	if (site == ledger->sites.count)
		vec_push(&ledger->sites,
			 (struct site_sums){ key.kind.group, span->reason, span->idle, span->hidden,
					     .lock = span->lock });
	vec_push(&ledger->places, (struct place){ site, key.trail, .object = key.object });
	vec_push(&vec_at(&ledger->sites, site)->places, id);
	return id;
}

static void add_waking(struct clerk *clerk, uint32_t site, const struct waker *waker, double ns)
{
	struct ledger *ledger = clerk->ledger;
	bool profiled = waker->kind == WAKER_THREAD && waker->thread != NO_THREAD;
	uint32_t key[] = {
		site,
		profiled
			? ledger->cast.group_of_name[recording_waker_name(ledger->recording, waker)]
			: NO_THREAD,
		profiled ? EMPTY_STRING : waker->name,
		waker->kind,
		/* An interrupt is named by its frames. */
		profiled ? trails_of_stack(&ledger->trails, waker->stack) : waker->stack,
	};

	if (profiled && ledger->wakings.count >= MAX_DETAILS &&
	    intern_find(&clerk->waking_keys, key, sizeof(key)) == INTERN_NONE)
		key[4] = EMPTY_TRAIL;

	uint32_t id = intern_add(&clerk->waking_keys, key, sizeof(key));

	if (id == ledger->wakings.count) {
		const char *group = profiled ? intern_text(&ledger->cast.groups, key[1]) : "";

		vec_push(&ledger->wakings,
			 (struct waking){ *group ? group : waker_name(ledger->recording, waker),
					  .trail = profiled ? key[4]
							    : trails_of_stack(&ledger->trails,
									      waker->stack) });
		vec_push(&ledger->sites.items[site].wakings, id);
	}
	vec_at(&ledger->wakings, id)->ns += ns;
}

/* The run-queue part of a wait is a wait of its own here, though a thread's total counts one. */
static double waits_of(const struct span *span)
{
	const struct sample *wait = span->wait;

	if (span->waits > 0 || !wait || wait->flags & WAITED_EARLIER)
		return span->waits;
	return span->estimated
		       ? MAX((double)wait->threshold_ns / (double)(wait->end_ns - wait->start_ns),
			     1)
		       : 1;
}

/* True if only the end of the recording, or a signal just before it, ended the wait. */
static bool lasted_to_the_end(const struct clerk *clerk, const struct span *span)
{
	const struct recording *recording = clerk->ledger->recording;
	int64_t left_ns = recording->duration_ns - span->end_ns;

	/* Under --every, an earlier period leaves open the waits that a later one ends. */
	if (span->wait->flags & WAITED_OPEN)
		return left_ns <= 0;
	return left_ns < DYING_NS && idle_was_interrupted(clerk->judge, span->wait);
}

static void add_to_timeline(struct clerk *clerk, const struct span *span, uint32_t place)
{
	struct ledger *ledger = clerk->ledger;
	const struct sample *wait = span->wait;
	bool blocked = span->state > STATE_RUNNABLE;
	bool is_last = span->lock && lasted_to_the_end(clerk, span);
	uint32_t waker = is_last ? NO_THREAD : span_waking_thread(span), holder = NO_THREAD;

	if (blocked && waker == NO_THREAD && wait->holder.tid)
		holder = cast_thread_with(&ledger->cast,
					  ledger->recording->threads.items[span->thread].part,
					  wait->holder.tid, wait->woken_ns);
	if (is_last)
		vec_push(&ledger->last_waits,
			 (struct last_wait){ span->thread, place, wait->holder, holder,
					     span->end_ns - span->start_ns,
					     span->start_ns <= 0 &&
						     span->end_ns >=
							     ledger->recording->duration_ns });

	uint32_t by = holder == NO_THREAD ? waker : holder;

	timeline_add(&ledger->timeline, ledger->cast.lineage_of[span->thread],
		     (struct event){ span->start_ns, span->end_ns, (float)span->ns, place,
				     by == NO_THREAD ? NO_LINEAGE : ledger->cast.lineage_of[by],
				     span->estimated, blocked, holder != NO_THREAD, span->lock,
				     span->name });
}

static int compare_lineages(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void drop_repeated_visitors(struct site_sums *site)
{
	size_t kept = 0;

	vec_sort(&site->visitors, compare_lineages);
	vec_each(lineage, &site->visitors)
		if (!kept || *lineage != site->visitors.items[kept - 1])
			site->visitors.items[kept++] = *lineage;
	site->threads = site->visitors.count = kept;
}

/* One table of all pairs of a site and a thread would cost a cache miss for each span. */
static void add_visitor(struct site_sums *site, uint32_t lineage)
{
	if (site->visitors.count && site->visitors.items[site->visitors.count - 1] == lineage)
		return;
	if (site->visitors.count >= 2 * site->threads + SPARE_VISITORS)
		drop_repeated_visitors(site);
	vec_push(&site->visitors, lineage);
}

static void add_whole_span(void *context, const struct span *span)
{
	struct clerk *clerk = context;

	if (span->ns <= 0 && span->waits <= 0)
		return;

	uint32_t id = place_for(clerk, span);
	struct place *place = &clerk->ledger->places.items[id];
	struct site_sums *site = &clerk->ledger->sites.items[place->site];
	const struct waker *waker = span_waker(span);
	struct traits traits = clerk->judge->source.traits[span->stack];
	double waits = waits_of(span);

	add_visitor(site, clerk->ledger->cast.lineage_of[span->thread]);
	place->ns += span->ns;
	place->waits += waits;
	site->ns += span->ns;
	site->waits += waits;
	site->why_ns[span->why] += span->ns;
	if (traits.bits & TRAIT_CALLBACK)
		site->in_loop_ns += span->ns;
	if (traits.is_partial)
		site->partial_ns += span->ns;
	if (traits.bits & TRAIT_HANDLER)
		site->in_handler_ns += span->ns;
	site->estimated |= span->estimated;
	if (span->wait)
		lengths_add(&site->lengths, (uint64_t)(span->end_ns - span->start_ns), waits);
	if (span->lock && span->wait->holder.tid && span->ns > site->held_ns) {
		site->holder = span->wait->holder;
		site->held_ns = span->ns;
	}
	if (waker)
		add_waking(clerk, place->site, waker, span->ns);
	if (span->wait || span->event)
		add_to_timeline(clerk, span, id);
}

static void add_attempt(void *context, const struct span *span)
{
	struct clerk *clerk = context;

	retries_add(&clerk->retries, clerk->ledger->cast.lineage_of[span->thread], span);
}

static void add_span(void *context, const struct span *span)
{
	struct clerk *clerk = context;

	pieces_add(&clerk->pieces, clerk->ledger->cast.lineage_of[span->thread], span);
}

/* The name of the object that has most of a site's time, or else EMPTY_STRING. */
static uint32_t main_object_name(const struct ledger *ledger, const struct site_sums *site)
{
	cleanup(intern_free) struct intern names = { 0 };
	autovec VEC(double) sums_ns = { 0 };

	vec_each(id, &site->places) {
		const struct place *place = ledger_place(ledger, *id);
		uint32_t name = recording_object(ledger->recording, place->object)->name;
		double *sum_ns = vec_at(&sums_ns, intern_add(&names, &name, sizeof(name)));

		*sum_ns += place->ns;
		if (*sum_ns > site->ns / 2)
			return name;
	}
	return EMPTY_STRING;
}

static void absorb(struct ledger *ledger, uint32_t into, struct site_sums *other)
{
	struct site_sums *site = &ledger->sites.items[into];

	site->ns += other->ns;
	site->waits += other->waits;
	site->in_loop_ns += other->in_loop_ns;
	site->partial_ns += other->partial_ns;
	site->in_handler_ns += other->in_handler_ns;
	site->estimated |= other->estimated;
	for (int why = 0; why < EVIDENCE_COUNT; why++)
		site->why_ns[why] += other->why_ns[why];
	if (other->held_ns > site->held_ns) {
		site->holder = other->holder;
		site->held_ns = other->held_ns;
	}
	lengths_absorb(&site->lengths, &other->lengths);
	vec_each(id, &other->places)
		ledger->places.items[*vec_push(&site->places, *id)].site = into;
	vec_each(id, &other->wakings)
		vec_push(&site->wakings, *id);
	vec_each(lineage, &other->visitors)
		add_visitor(site, *lineage);
	vec_free(&other->visitors);
	vec_free(&other->places);
	vec_free(&other->wakings);
	other->ns = other->waits = 0;
}

/* A function's callers make several sites only if they wait on different things. */
static void join_by_object(struct clerk *clerk)
{
	struct ledger *ledger = clerk->ledger;
	cleanup(intern_free) struct intern keys = { 0 };
	autovec VEC(uint32_t) firsts = { 0 };

	for (uint32_t i = 0; i < ledger->sites.count; i++) {
		struct site_sums *site = &ledger->sites.items[i];
		struct site_key key = *(const struct site_key *)intern_key(&clerk->site_keys, i);

		if (!key.own[1] || !ledger_place(ledger, site->places.items[0])->object)
			continue;
		key.own[1] = main_object_name(ledger, site);
		key.own[2] = 0;

		uint32_t id = intern_add(&keys, &key, sizeof(key));

		if (id == firsts.count)
			vec_push(&firsts, i);
		else
			absorb(ledger, *vec_at(&firsts, id), site);
	}
}

static void count_threads(const struct ledger *ledger, struct site_sums *site)
{
	drop_repeated_visitors(site);
	vec_each(id, &site->visitors) {
		const struct lineage *lineage = &ledger->cast.lineages.items[*id];

		site->threads_ns += (double)(MIN(lineage->end_ns, ledger->view->to_ns) -
					     MAX(lineage->start_ns, ledger->view->from_ns));
	}
	vec_free(&site->visitors);
}

struct error *ledger_make(struct ledger *ledger, const struct profile *profile,
			  const struct idle_judge *judge, const struct view *view)
{
	const struct recording *recording = profile->recording;
	struct clerk clerk = { ledger, judge,
			       .pieces = { recording, add_attempt, .context = &clerk },
			       .retries = { &ledger->trails, add_whole_span, .context = &clerk } };

	*ledger = (struct ledger){ recording, .view = view };
	cast_init(&ledger->cast, recording);
	trails_init(&ledger->trails, recording, view->lines);

	struct error *error = spans_each_with_hidden(profile, view, add_span, &clerk);

	pieces_finish(&clerk.pieces);
	retries_finish(&clerk.retries);
	intern_free(&clerk.place_keys);
	intern_free(&clerk.waking_keys);
	join_by_object(&clerk);
	intern_free(&clerk.site_keys);
	timeline_finish(&ledger->timeline, ledger->cast.lineages.count);
	vec_each(site, &ledger->sites)
		count_threads(ledger, site);
	return error;
}

void ledger_free(struct ledger *ledger)
{
	vec_each(site, &ledger->sites) {
		vec_free(&site->lengths.bins);
		vec_free(&site->places);
		vec_free(&site->wakings);
	}
	cast_free(&ledger->cast);
	trails_free(&ledger->trails);
	vec_free(&ledger->sites);
	vec_free(&ledger->places);
	vec_free(&ledger->wakings);
	vec_free(&ledger->last_waits);
	timeline_free(&ledger->timeline);
}
