#include "analysis/analysis.h"

#include "analysis/critical.h"
#include "analysis/deadlocks.h"
#include "analysis/gil.h"
#include "analysis/sites.h"
#include "analysis/stalls.h"

struct path_sums {
	double exact_ns;
	double estimated_ns;
};

static void add_to_sums(void *context, const struct span *span)
{
	struct path_sums *sums = context;

	*(span->estimated ? &sums->estimated_ns : &sums->exact_ns) += span->ns;
}

struct error *analysis_trace_path(struct profile *profile, const struct idle_judge *judge,
				  const struct view *view, struct findings *findings)
{
	cleanup(ledger_free) struct ledger ledger;
	cleanup(walker_free) struct walker walker = { 0 };
	struct view whole = *view;
	struct path_sums sums = { 0 };
	uint32_t end;

	whole.critical_path = false;
	TRY(ledger_make(&ledger, profile, judge, &whole));
	gil_find_holders(&ledger);
	TRY(critical_end(&ledger.cast, view, &end));
	walker_init(&walker, &ledger);
	critical_find(&walker, end, NULL, &findings->path, &profile->path);
	profile->path.lineages = take(ledger.cast.lineage_of);
	profile->path.estimate_scale = 1;
	TRY(spans_each_with_hidden(profile, view, add_to_sums, &sums));
	if (sums.estimated_ns > 0)
		profile->path.estimate_scale =
			MAX((double)findings->path.elapsed_ns - sums.exact_ns, 0) /
			sums.estimated_ns;
	return NULL;
}

struct error *analysis_run(const struct profile *profile, const struct idle_judge *judge,
			   const struct view *view, struct findings *findings)
{
	TRY(task_sites_find(profile, &judge->tasks, view, &findings->tasks));
	if (view->tasks)
		return NULL;

	cleanup(ledger_free) struct ledger ledger;
	uint32_t end = NO_LINEAGE;

	TRY(ledger_make(&ledger, profile, judge, view));
	gil_find_holders(&ledger);
	if (!view->critical_path)
		TRY(critical_end(&ledger.cast, view, &end));

	cleanup(walker_free) struct walker walker;
	cleanup(inquiry_free) struct inquiry inquiry;

	walker_init(&walker, &ledger);
	inquiry_init(&inquiry, &walker);
	if (end != NO_LINEAGE)
		critical_find(&walker, end, inquiry.held_up_ns, &findings->path, NULL);
	sites_find(&inquiry, findings);
	stalls_find(&walker, findings);
	deadlocks_find(&ledger, findings);
	findings->groups = ledger.cast.groups;
	ledger.cast.groups = (struct intern){ 0 };
	return NULL;
}
