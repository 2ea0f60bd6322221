#include "analysis/sites.h"

/* A sleep that is blamed for less than this share of its own length holds up nobody. */
#define HARMLESS_SHARE 0.02

struct object_sums {
	struct intern keys;
	struct object_totals totals;
};

/* Locks without a symbol are numbered in each process, so the same name is not the same lock. */
static void sum_objects(const struct ledger *ledger, const struct site_sums *site,
			struct object_sums *sums)
{
	vec_each(id, &site->places) {
		const struct place *place = ledger_place(ledger, *id);
		const struct object *object = recording_object(ledger->recording, place->object);
		uint32_t key[] = { object->kind, object->name,
				   object->kind == OBJECT_LOCK && !object->symbol ? object->pid
										  : 0 };

		if (!place->object || place->ns <= 0)
			continue;

		struct object_total *total =
			vec_at(&sums->totals.largest, intern_add(&sums->keys, key, sizeof(key)));

		total->object = place->object;
		total->ns += place->ns;
		total->waits += place->waits;
	}
}

static int compare_objects(const void *left, const void *right)
{
	const struct object_total *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->object, b->object);
}

static struct object_totals largest_objects(struct object_sums *sums, size_t most)
{
	intern_free(&sums->keys);
	vec_sort(&sums->totals.largest, compare_objects);
	sums->totals.count = sums->totals.largest.count;
	sums->totals.largest.count = MIN(sums->totals.count, most);
	return sums->totals;
}

/* Adds a site's time to the edges from its threads to each waker. */
static void sum_edges(const struct ledger *ledger, const struct site_sums *site,
		      struct intern *keys, struct findings *into)
{
	vec_each(id, &site->wakings) {
		const struct waking *waking = &ledger->wakings.items[*id];
		uintptr_t pair[] = { site->group, (uintptr_t)waking->waker };
		struct wait_edge *edge = vec_at(&into->edges, intern_add(keys, pair, sizeof(pair)));

		edge->waiter = site->group;
		edge->waker = waking->waker;
		edge->ns += waking->ns;
	}
}

static int compare_edges(const void *left, const void *right)
{
	const struct wait_edge *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->waiter, b->waiter) ?: strcmp(a->waker, b->waker);
}

static void find_waker(const struct ledger *ledger, const struct site_sums *sums, struct site *site)
{
	cleanup(intern_free) struct intern keys = { 0 };
	cleanup(findings_free) struct findings own = { 0 };
	autovec trail_list trails = { 0 };

	sum_edges(ledger, sums, &keys, &own);
	vec_sort(&own.edges, compare_edges);
	if (!own.edges.count)
		return;
	site->waker = own.edges.items[0].waker;
	site->waker_share = own.edges.items[0].ns / sums->ns;
	vec_each(id, &sums->wakings) {
		const struct waking *waking = &ledger->wakings.items[*id];

		if (waking->waker == site->waker)
			vec_push(&trails,
				 (struct weighted_trail){ waking->trail, .weight = waking->ns });
	}
	site->waker_stack = trails_route(&ledger->trails, &trails);
}

static struct site describe(const struct ledger *ledger, const struct site_sums *sums)
{
	autovec trail_list trails = { 0 };
	struct object_sums objects = { 0 };
	struct site site = {
		.group = sums->group,
		.threads = MAX(sums->threads, 1),
		.threads_ns = MAX(sums->threads_ns, sums->ns),
		.reason = sums->reason,
		.idle = sums->idle,
		.lock = sums->lock,
		.blocks_loop = site_blocks_loop(sums),
		.estimated = sums->estimated,
		.ns = sums->ns,
		.waits = sums->waits,
		.holder = sums->holder,
	};

	for (enum evidence why = 0; why < EVIDENCE_COUNT; why++)
		if (sums->why_ns[why] > sums->why_ns[site.why])
			site.why = why;
	vec_each(id, &sums->places)
		vec_push(&trails,
			 (struct weighted_trail){ ledger_place(ledger, *id)->trail,
						  .weight = ledger_place(ledger, *id)->ns });
	site.stack = sums->reason == REASON_NONE ? trails_route_of_own(&ledger->trails, &trails)
						 : trails_route(&ledger->trails, &trails);
	sum_objects(ledger, sums, &objects);
	site.objects = largest_objects(&objects, MAX_SITE_OBJECTS);
	lengths_describe(&sums->lengths, &site);
	find_waker(ledger, sums, &site);
	return site;
}

typedef VEC(const struct site_sums *) site_order;

static int compare_sites(const void *left, const void *right)
{
	const struct site_sums *a = *(struct site_sums *const *)left;
	const struct site_sums *b = *(struct site_sums *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a, b);
}

static void sum_up(const struct ledger *ledger, const site_order *order, struct findings *findings)
{
	cleanup(intern_free) struct intern edge_keys = { 0 };
	struct object_sums objects = { 0 };

	vec_each(each, order) {
		const struct site_sums *sums = *each;
		struct reason_total *total = &findings->reasons[sums->reason];

		if (sums->reason == REASON_NONE)
			continue;
		findings->site_count += sums->ns > 0;
		total->ns += sums->ns;
		total->waits += sums->waits;
		*(sums->idle ? &total->idle_ns : &findings->waiting_ns) += sums->ns;
		if (!sums->idle) {
			sum_edges(ledger, sums, &edge_keys, findings);
			sum_objects(ledger, sums, &objects);
		}
	}
	vec_sort(&findings->edges, compare_edges);
	findings->objects = largest_objects(&objects, MAX_OBJECTS);
}

void sites_find(struct inquiry *inquiry, struct findings *findings)
{
	const struct ledger *ledger = inquiry->walker->ledger;
	autovec site_order order = { 0 };
	autovec VEC(uint32_t) numbers = { 0 };
	size_t idle_sites = 0;

	vec_each(sums, &ledger->sites)
		if (!sums->hidden)
			vec_push(&order, sums);
	vec_sort(&order, compare_sites);
	sum_up(ledger, &order, findings);
	for (size_t i = 0; i < order.count && order.items[i]->ns >= 1; i++) {
		const struct site_sums *sums = order.items[i];

		if (sums->reason == REASON_NONE) {
			if (findings->running.count < MAX_RUNNING_SITES)
				vec_push(&findings->running, describe(ledger, sums));
			continue;
		}
		/* Idle sites are the largest, and must not crowd out the others. */
		if (findings->sites.count == MAX_SITES ||
		    (sums->idle && idle_sites++ >= MAX_SITES / 2))
			continue;

		struct site *site = vec_push(&findings->sites, describe(ledger, sums));

		inquiry_explain(inquiry,
				*vec_push(&numbers, (uint32_t)(sums - ledger->sites.items)), site);
	}
	for (size_t i = 0; i < numbers.count; i++) {
		struct site *site = &findings->sites.items[i];

		/* All that is on the path holds up its end. */
		site->held_up_ns =
			ledger->view->critical_path
				? site->ns
				: MAX(inquiry->held_up_ns[numbers.items[i]],
				      ledger->sites.items[numbers.items[i]].in_handler_ns);
		site->harmless = site->reason == REASON_TIMER && !site->blocks_loop &&
				 site->held_up_ns < HARMLESS_SHARE * site->ns;
	}
}
