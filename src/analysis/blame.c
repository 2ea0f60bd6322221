#include "analysis/blame.h"

/* A few samples are not made to stand for more than this many times their weight. */
#define MAX_STRETCH 2
#define LEAST_SHARE 0.005

void blame_add(void *context, uint32_t lineage, const struct event *event, double ns, bool sampled)
{
	struct blame *blame = context;
	struct blamed *sums = vec_at(
		&blame->sums, intern_add(&blame->places, &event->place, sizeof(event->place)));

	(void)lineage;
	*(sampled && event != blame->wait ? &sums->sampled_ns : &sums->exact_ns) += ns;
	if (event == blame->wait)
		sums->self_ns += ns;
}

void blame_listen(struct blame *blame, struct walker *walker, int64_t steps)
{
	walker->visitor = (struct walk_visitor){ blame_add, .context = blame };
	walker->steps_left = steps;
}

void blame_wait(struct blame *blame, struct walker *walker, uint32_t lineage,
		const struct event *wait, double ns)
{
	blame->wait = wait;
	blame->walked_ns += walk_wait(walker, lineage, wait, ns);
	blame->estimated |= wait->sampled || walker->steps_left <= 0;
}

/* Samples are scaled to the time that the exact events leave over. */
place_list blame_places(struct blame *blame)
{
	double exact_ns = 0, sampled_ns = 0;
	place_list places = { 0 };

	vec_each(sums, &blame->sums) {
		exact_ns += sums->exact_ns;
		sampled_ns += sums->sampled_ns;
	}

	double whole_ns = MAX(blame->walked_ns, exact_ns);
	double scale = sampled_ns > 0 ? MIN((whole_ns - exact_ns) / sampled_ns, MAX_STRETCH) : 0;

	blame->estimated |= scale * sampled_ns > 0.05 * whole_ns;
	for (uint32_t i = 0; i < blame->sums.count && whole_ns > 0; i++) {
		const struct blamed *sums = &blame->sums.items[i];
		double ns = sums->exact_ns + scale * sums->sampled_ns;

		vec_push(&places,
			 (struct weighted_place){ *(const uint32_t *)intern_key(&blame->places, i),
						  ns / whole_ns, sums->self_ns > ns / 2 });
	}
	intern_free(&blame->places);
	vec_free(&blame->sums);
	return places;
}

/* The places at one site, or all those where one group of threads ran. */
struct suspect {
	struct cause cause;
	trail_list trails;
	double self_share;
	struct intern objects;
	VEC(double) object_shares;
};

static void add_place(struct suspect *suspect, const struct ledger *ledger,
		      const struct weighted_place *weighted)
{
	const struct place *place = ledger_place(ledger, weighted->place);
	const struct site_sums *site = ledger_site_at(ledger, weighted->place);

	suspect->cause.group = site->group;
	suspect->cause.reason = site->reason;
	suspect->cause.share += weighted->share;
	suspect->self_share += weighted->is_self ? weighted->share : 0;
	vec_push(&suspect->trails,
		 (struct weighted_trail){ place->trail, .weight = weighted->share });
}

/* A cause names an object only if most of its time is on that one. */
static void weigh_object(struct suspect *suspect, const struct ledger *ledger,
			 const struct weighted_place *weighted)
{
	uint32_t object = ledger_place(ledger, weighted->place)->object;
	uint32_t name = recording_object(ledger->recording, object)->name;
	double *share =
		vec_at(&suspect->object_shares, intern_add(&suspect->objects, &name, sizeof(name)));

	*share += weighted->share;
	if (*share > suspect->cause.share / 2)
		suspect->cause.object = object;
}

static void accuse(struct suspect *suspect, const struct trails *trails, struct causes *causes)
{
	struct cause cause = suspect->cause;

	cause.is_self = suspect->self_share > cause.share / 2;
	if (cause.reason != REASON_NONE && cause.share >= LEAST_SHARE) {
		cause.stack = trails_route(trails, &suspect->trails);
		vec_push(&causes->largest, cause);
	}
	for (int i = 0; cause.reason == REASON_NONE && i < MAX_CAUSES && suspect->trails.count;
	     i++) {
		cause.share = trails_take_function(trails, &suspect->trails, &cause.stack);
		if (cause.share >= LEAST_SHARE)
			vec_push(&causes->largest, cause);
	}
	vec_free(&suspect->trails);
	intern_free(&suspect->objects);
	vec_free(&suspect->object_shares);
}

static uint32_t suspect_number(struct intern *keys, const struct ledger *ledger, uint32_t place)
{
	const struct site_sums *site = ledger_site_at(ledger, place);
	uint32_t key[] = { site->group, site->reason == REASON_NONE
						? UINT32_MAX
						: ledger_place(ledger, place)->site };

	return intern_add(keys, key, sizeof(key));
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->group, b->group) ?: COMPARE(a->reason, b->reason);
}

struct causes blame_causes(struct blame *blame, const struct ledger *ledger, double *site_ns)
{
	autovec place_list places = blame_places(blame);
	cleanup(intern_free) struct intern keys = { 0 };
	autovec VEC(struct suspect) suspects = { 0 };
	struct causes causes = { .estimated = blame->estimated };

	vec_each(each, &places) {
		add_place(vec_at(&suspects, suspect_number(&keys, ledger, each->place)), ledger,
			  each);
		if (site_ns && !each->is_self)
			site_ns[ledger_place(ledger, each->place)->site] +=
				each->share * blame->walked_ns;
	}
	vec_each(each, &places)
		weigh_object(vec_at(&suspects, suspect_number(&keys, ledger, each->place)), ledger,
			     each);
	vec_each(suspect, &suspects)
		accuse(suspect, &ledger->trails, &causes);
	vec_sort(&causes.largest, compare_causes);
	causes.largest.count = MIN(causes.largest.count, MAX_CAUSES);
	return causes;
}
