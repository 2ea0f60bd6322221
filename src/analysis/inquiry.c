#include "analysis/inquiry.h"

/* About so many of a site's waits are explained, the longer ones more likely. */
#define SAMPLED_WAITS 2048
/* The steps that all sites share by their time, and those that each has in any case. */
#define SHARED_STEPS 2000000
#define LEAST_STEPS 1000
/* Less of a site's waiting than this does not make a link of its chain. */
#define LEAST_LINK_SHARE 0.1

struct picked {
	uint32_t lineage;
	const struct event *wait;
	double ns;
};

struct site_inquiry {
	VEC(struct picked) waits;
	double passed_ns; /* since the last short wait was picked */
	bool has_meanwhile;
	place_list meanwhile; /* where its wakers were during its waits */
};

static void pick(struct inquiry *inquiry, uint32_t lineage, const struct event *wait)
{
	const struct ledger *ledger = inquiry->walker->ledger;
	struct site_inquiry *site = &inquiry->sites.items[ledger_place(ledger, wait->place)->site];
	const struct site_sums *sums = ledger_site_at(ledger, wait->place);
	double ns = event_ns(wait),
	       stride_ns = sums->waits > SAMPLED_WAITS ? sums->ns / SAMPLED_WAITS : 0;

	if (sums->idle || sums->reason == REASON_NONE || ns <= 0)
		return;
	if (wait->by != NO_LINEAGE)
		inquiry->waiting_ns += ns;
	if (ns < stride_ns) {
		site->passed_ns += ns;
		if (site->passed_ns < stride_ns)
			return;
		site->passed_ns -= ns = stride_ns;
	}
	vec_push(&site->waits, (struct picked){ lineage, wait, ns });
}

void inquiry_init(struct inquiry *inquiry, struct walker *walker)
{
	const struct ledger *ledger = walker->ledger;

	*inquiry = (struct inquiry){ walker,
				     .held_up_ns = xcalloc(ledger->sites.count, sizeof(double)) };
	vec_at(&inquiry->sites, ledger->sites.count);
	for (uint32_t lineage = 0; lineage < ledger->timeline.lineages.count; lineage++)
		vec_each(event, &ledger->timeline.lineages.items[lineage])
			pick(inquiry, lineage, event);
}

void inquiry_free(struct inquiry *inquiry)
{
	vec_each(site, &inquiry->sites) {
		vec_free(&site->waits);
		vec_free(&site->meanwhile);
	}
	vec_free(&inquiry->sites);
	free(inquiry->held_up_ns);
}

/* The steps may run out, so the waits are taken in an order that favours no thread or time. */
static struct blame walk_site(struct inquiry *inquiry, uint32_t number, bool stays)
{
	const struct site_inquiry *site = &inquiry->sites.items[number];
	struct walker *walker = inquiry->walker;
	const struct site_sums *sums = &walker->ledger->sites.items[number];
	double share = MIN(sums->ns / MAX(inquiry->waiting_ns, 1), 1);
	const uint64_t large_prime = 2654435761;
	struct blame blame = { .estimated = sums->waits > SAMPLED_WAITS };

	blame_listen(&blame, walker, LEAST_STEPS + (int64_t)(share * SHARED_STEPS));
	walker->stays = stays;
	for (size_t i = 0; i < site->waits.count && walker->steps_left > 0; i++) {
		const struct picked *picked =
			&site->waits.items[i * large_prime % site->waits.count];

		blame_wait(&blame, walker, picked->lineage, picked->wait, picked->ns);
	}
	walker->stays = false;
	return blame;
}

static const place_list *meanwhile_of(struct inquiry *inquiry, uint32_t number)
{
	struct site_inquiry *site = &inquiry->sites.items[number];

	if (!site->has_meanwhile) {
		struct blame blame = walk_site(inquiry, number, true);

		site->meanwhile = blame_places(&blame);
		site->has_meanwhile = true;
	}
	return &site->meanwhile;
}

/* All of a group's running time is one link. */
static uint32_t link_key(const struct ledger *ledger, uint32_t place)
{
	const struct site_sums *site = ledger_site_at(ledger, place);

	return site->reason == REASON_NONE ? UINT32_MAX - site->group
					   : ledger_place(ledger, place)->site;
}

/*
 * Finds where the wakers of the last site in `passed` spent most of its waits. Waiters on one lock
 * also wait through each other's waits, so the time at sites that were passed does not count.
 */
static uint32_t find_link(struct inquiry *inquiry, const uint32_t *passed, size_t count,
			  struct chain_link *link)
{
	const struct ledger *ledger = inquiry->walker->ledger;
	const place_list *places = meanwhile_of(inquiry, passed[count - 1]);
	cleanup(intern_free) struct intern keys = { 0 };
	autovec VEC(double) shares = { 0 };
	autovec trail_list trails = { 0 };
	double whole = 1, best = 0;
	uint32_t found = 0;

	for (size_t i = 0; i < count; i++)
		intern_add(&keys, &passed[i], sizeof(*passed));
	vec_each(each, places) {
		uint32_t key = link_key(ledger, each->place),
			 id = intern_add(&keys, &key, sizeof(key));
		double *share = vec_at(&shares, id);

		*share += each->share;
		if (id < count) {
			whole -= each->share;
		} else if (*share > best) {
			best = *share;
			found = each->place;
		}
	}
	vec_each(each, places)
		if (link_key(ledger, each->place) == link_key(ledger, found))
			vec_push(&trails,
				 (struct weighted_trail){ ledger_place(ledger, each->place)->trail,
							  .weight = each->share });
	*link = (struct chain_link){ ledger_site_at(ledger, found)->group,
				     ledger_site_at(ledger, found)->reason,
				     trails_route(&ledger->trails, &trails),
				     best > 0 ? best / MAX(whole, best) : 0 };
	return ledger_place(ledger, found)->site;
}

void inquiry_explain(struct inquiry *inquiry, uint32_t number, struct site *site)
{
	struct blame blame = walk_site(inquiry, number, false);
	uint32_t passed[MAX_CHAIN + 1] = { number };

	site->causes = blame_causes(&blame, inquiry->walker->ledger, inquiry->held_up_ns);
	for (size_t length = 0; length < MAX_CHAIN; site->chain_length = ++length) {
		passed[length + 1] = find_link(inquiry, passed, length + 1, &site->chain[length]);
		if (site->chain[length].share < LEAST_LINK_SHARE)
			break;
	}
}
