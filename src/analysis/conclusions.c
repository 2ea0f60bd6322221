#include "analysis/finder.h"
#include "profile/rounding.h"

/* Less of a site's waiting than this does not explain it. */
#define LEAST_LINK_SHARE 0.1

static const struct row_key *key_of(const struct finder *finder, uint32_t row)
{
	return intern_key(&finder->row_keys, row);
}

/* The site's own stacks, or with `waker`, those in which that waker ended its waits. */
static struct route describe(struct finder *finder, const struct site_sums *site, const char *waker)
{
	autovec trail_list list = { 0 };

	vec_each(row, &site->rows) {
		const struct row_key *key = key_of(finder, *row);
		uint32_t stack = waker ? key->waker_stack : key->stack;

		if (!waker || finder->rows.items[*row].waker == waker)
			vec_push(&list,
				 (struct weighted_trail){ trails_of_stack(&finder->trails, stack),
							  finder->rows.items[*row].ns });
	}
	return trails_route(&finder->trails, &list);
}

/* Adds a site's time to the edges from its threads to each waker. */
static void sum_edges(const struct finder *finder, const struct site_sums *site,
		      struct intern *keys, struct findings *into)
{
	vec_each(row, &site->rows) {
		const char *waker = finder->rows.items[*row].waker;

		if (!waker)
			continue;

		uintptr_t pair[] = { site->thread_name, (uintptr_t)waker };
		struct wait_edge *edge = vec_at(&into->edges, intern_add(keys, pair, sizeof(pair)));

		edge->waiter = site->thread_name;
		edge->waker = waker;
		edge->ns += finder->rows.items[*row].ns;
	}
}

static int compare_edges(const void *left, const void *right)
{
	const struct wait_edge *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->waiter, b->waiter) ?: strcmp(a->waker, b->waker);
}

static void find_waker(struct finder *finder, const struct site_sums *sums, struct site *site)
{
	cleanup(intern_free) struct intern keys = { 0 };
	cleanup(findings_free) struct findings own = { 0 };

	sum_edges(finder, sums, &keys, &own);
	vec_sort(&own.edges, compare_edges);
	if (!own.edges.count || sums->ns <= 0)
		return;
	site->waker = own.edges.items[0].waker;
	site->waker_share = own.edges.items[0].ns / sums->ns;
	site->waker_stack = describe(finder, sums, site->waker);
}

static const struct overlap_key *overlap_of(const struct finder *finder, uint32_t id)
{
	return intern_key(&finder->overlap_keys, id);
}

/* Where the wakers of `from` were during its waits, while at the site `to`. */
static struct route describe_link(const struct finder *finder, const struct site_sums *from,
				  uint32_t to)
{
	autovec trail_list list = { 0 };

	vec_each(id, &from->overlaps)
		if (overlap_of(finder, *id)->to == to)
			vec_push(&list, (struct weighted_trail){ overlap_of(finder, *id)->trail,
								 finder->overlap_ns.items[*id] });
	return trails_route(&finder->trails, &list);
}

/*
 * Sets `next` to the site at which the wakers of the last one passed spent most of its waits, and
 * returns that share. Waiters on one lock also wait through each other's waits, so the time at
 * sites that were passed does not count.
 */
static double find_link(const struct finder *finder, const uint32_t *passed, size_t count,
			uint32_t *next)
{
	const struct site_sums *from = &finder->sites.items[passed[count - 1]];
	cleanup(intern_free) struct intern sites = { 0 };
	autovec VEC(double) sums_ns = { 0 };
	double waited_ns = from->ns, explained_ns = 0, best_ns = 0;

	for (size_t i = 0; i < count; i++)
		intern_add(&sites, &passed[i], sizeof(*passed));
	vec_each(id, &from->overlaps) {
		uint32_t to = overlap_of(finder, *id)->to;
		uint32_t index = intern_add(&sites, &to, sizeof(to));
		double ns = finder->overlap_ns.items[*id], *sum_ns = vec_at(&sums_ns, index);

		if (index < count) {
			waited_ns -= ns;
			continue;
		}
		explained_ns += ns;
		*sum_ns += ns;
		if (*sum_ns > best_ns) {
			best_ns = *sum_ns;
			*next = to;
		}
	}
	/* Both are estimates, so either may be the larger. */
	return best_ns > 0 ? best_ns / MAX(waited_ns, explained_ns) : 0;
}

static void follow_chain(const struct finder *finder, uint32_t first, struct site *site)
{
	uint32_t passed[MAX_CHAIN + 1] = { first };

	for (size_t length = 0; length < MAX_CHAIN; site->chain_length = ++length) {
		double share = find_link(finder, passed, length + 1, &passed[length + 1]);

		if (share < LEAST_LINK_SHARE)
			return;

		const struct site_sums *from = &finder->sites.items[passed[length]];
		const struct site_sums *to = &finder->sites.items[passed[length + 1]];

		site->chain[length] =
			(struct chain_link){ to->thread_name, to->reason,
					     describe_link(finder, from, passed[length + 1]),
					     share };
	}
}

static void add_quantiles(const struct site_sums *sums, struct site *site)
{
	double total = 0, seen = 0;

	vec_each(bin, &sums->bins)
		total += bin->waits;
	vec_each(bin, &sums->bins) {
		uint64_t mean_ns = bin->waits > 0 ? round_weight(bin->ns / bin->waits) : 0;

		if (seen < 0.5 * total)
			site->median_ns = mean_ns;
		if (seen < 0.99 * total)
			site->p99_ns = mean_ns;
		seen += bin->waits;
		site->histogram[MIN(63 - __builtin_clzll(mean_ns | 1), HISTOGRAM_BUCKETS - 1)] +=
			bin->waits;
	}
}

static void add_site(struct finder *finder, const struct site_sums *sums, struct findings *findings)
{
	struct site *site =
		vec_push(&findings->sites, (struct site){
						   .thread_name = sums->thread_name,
						   .reason = sums->reason,
						   .idle = sums->idle,
						   .lock = sums->lock,
						   .estimated = sums->estimated,
						   .ns = sums->ns,
						   .waits = sums->waits,
						   .max_ns = sums->max_ns,
						   .stack = describe(finder, sums, NULL),
					   });

	add_quantiles(sums, site);
	find_waker(finder, sums, site);
	follow_chain(finder, (uint32_t)(sums - finder->sites.items), site);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site_sums *a = *(struct site_sums *const *)left;
	const struct site_sums *b = *(struct site_sums *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a, b);
}

void finder_finish(struct finder *finder, struct findings *findings)
{
	cleanup(intern_free) struct intern edge_keys = { 0 };
	autovec VEC(const struct site_sums *) order = { 0 };
	size_t idle_sites = 0;

	pieces_finish(&finder->pieces);
	*findings = (struct findings){ 0 };
	vec_each(sums, &finder->sites)
		if (sums->reason != REASON_NONE && !sums->hidden)
			vec_push(&order, sums);
	vec_sort(&order, compare_sites);
	findings->site_count = order.count;
	vec_each(each, &order) {
		const struct site_sums *sums = *each;
		struct reason_total *total = &findings->reasons[sums->reason];

		total->ns += sums->ns;
		total->waits += sums->waits;
		*(sums->idle ? &total->idle_ns : &findings->waiting_ns) += sums->ns;
		if (!sums->idle)
			sum_edges(finder, sums, &edge_keys, findings);
		/* Idle sites are the largest, and must not crowd out the others. */
		if (findings->sites.count < MAX_SITES &&
		    (!sums->idle || idle_sites++ < MAX_SITES / 2))
			add_site(finder, sums, findings);
		if (sums->stuck.threads) {
			struct stuck *stuck = vec_push(&findings->stuck, sums->stuck);

			stuck->thread_name = sums->thread_name;
			stuck->stack = describe(finder, sums, NULL);
		}
	}
	vec_sort(&findings->edges, compare_edges);
	finder_free(finder);
}

void findings_free(struct findings *findings)
{
	vec_free(&findings->sites);
	vec_free(&findings->edges);
	vec_free(&findings->stuck);
}
