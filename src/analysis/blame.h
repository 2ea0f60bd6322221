/* Sums up what walks find, and turns that into causes. A zeroed one is empty. */
#pragma once

#include "analysis/walk.h"

struct blame {
	struct intern places;
	VEC(struct blamed {
		double exact_ns;
		double sampled_ns;
		double self_ns; /* the part of both that is in the waits that are explained */
	}) sums;
	const struct event *wait; /* that is being explained, or NULL */
	double walked_ns;
	bool estimated;
};

struct weighted_place {
	uint32_t place;
	double share;
	bool is_self;
};

typedef VEC(struct weighted_place) place_list;

/* Has the walker's next walks add to the blame, and take about `steps` in all. */
void blame_listen(struct blame *blame, struct walker *walker, int64_t steps);
/* A walk_visitor's `cause`, whose context is the blame. */
void blame_add(void *context, uint32_t lineage, const struct event *event, double ns, bool sampled);
void blame_wait(struct blame *blame, struct walker *walker, uint32_t lineage,
		const struct event *wait, double ns);

/* Each of these frees the blame. The shares add up to at most 1. */
place_list blame_places(struct blame *blame);
/* Adds to `site_ns`, unless it is NULL, the time for which each site held up others. */
struct causes blame_causes(struct blame *blame, const struct ledger *ledger, double *site_ns);
