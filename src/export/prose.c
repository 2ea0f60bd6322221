#include "export/prose.h"

#include "base/text.h"
#include "base/units.h"
#include "export/route_text.h"
#include "profile/labels.h"
#include "profile/rounding.h"

/* Less of the waiting than this is no cause worth naming, unless it is the first. */
#define LEAST_SHARE 0.01
#define IDLE_SITES 2

static const char *doing(enum reason reason)
{
	static const char *const phrases[REASON_COUNT] = {
		[REASON_NONE] = "runs",
		[REASON_FUTEX] = "waits on a futex",
		[REASON_TIMER] = "sleeps on a timer",
		[REASON_POLL] = "waits in poll",
		[REASON_DISK] = "waits for the disk",
		[REASON_NETWORK] = "waits for the network",
		[REASON_PIPE] = "waits on a pipe",
		[REASON_CHILD] = "waits for a child",
		[REASON_SIGNAL] = "waits for a signal",
		[REASON_PAGE_FAULT] = "waits in a page fault",
		[REASON_MEMORY] = "waits for memory to be freed",
		[REASON_KERNEL_LOCK] = "waits for a kernel lock",
		[REASON_FILE_LOCK] = "waits for a file lock",
		[REASON_STOPPED] = "is stopped",
		[REASON_PREEMPTED] = "waits for a CPU, preempted",
		[REASON_WOKEN] = "waits for a CPU once woken",
		[REASON_THROTTLED] = "is throttled by its cgroup's CPU limit",
		[REASON_OTHER] = "waits",
	};

	return phrases[reason];
}

/* " in ROUTE", or nothing. */
static char *where(const struct report *report, const struct route *route)
{
	autofree char *text = report_route(report, route);

	return xasprintf("%s%s", *text ? " in " : "", text);
}

static char *make_figures(const struct site *site)
{
	const char *about = site->estimated ? "~" : "";

	if (!site->max_ns)
		return xstrdup("no wait was kept");
	if (site->waits <= 0)
		return xasprintf("began in an earlier period, max %s%s", about,
				 units_duration((double)site->max_ns).text);
	return xasprintf("%s%s, median %s%s, p99 %s%s, max %s%s", about,
			 units_counted(round_weight(site->waits), "wait").text, about,
			 units_duration((double)site->median_ns).text, about,
			 units_duration((double)site->p99_ns).text, about,
			 units_duration((double)site->max_ns).text);
}

static char *make_waking(const struct report *report, const struct site *site)
{
	if (!site->waker)
		return NULL;

	autofree char *share = site->waker_share < 0.9
				       ? xasprintf(" (%s)", units_share(site->waker_share, 1).text)
				       : xstrdup("");

	/* An interrupt's label says as much as its frames. */
	autofree char *stack =
		text_starts(site->waker, "[irq:") ? NULL : where(report, &site->waker_stack);

	return xasprintf("woken by %s%s%s", site->waker, share, stack ?: "");
}

static char *make_meanwhile(const struct report *report, const struct site *site)
{
	if (!site->chain_length)
		return NULL;

	const struct chain_link *root = &site->chain[site->chain_length - 1];
	autofree char *through =
		site->chain_length > 1
			? xasprintf(", via %s", report_group(report, site->chain[0].group))
			: xstrdup("");
	autofree char *stack = where(report, &root->stack);

	return xasprintf("root cause%s: %s %s (%s)%s", through, report_group(report, root->group),
			 doing(root->reason), units_share(root->share, 1).text, stack);
}

static struct told_site make_cause(const struct report *report, const struct site *site)
{
	const char *name = report_group(report, site->group);
	autofree char *stack = report_route(report, &site->stack);
	bool is_user_lock =
		site->lock && (site->reason == REASON_FUTEX || site->reason == REASON_POLL);

	return (struct told_site){
		.site = site,
		.share = site->ns / report->findings.waiting_ns,
		.headline = is_user_lock ? xasprintf("%s waits for a lock (%s)", name,
						     reason_name(site->reason))
					 : xasprintf("%s %s", name, doing(site->reason)),
		.figures = make_figures(site),
		.waiting = *stack ? xasprintf("in %s", stack) : xstrdup(""),
		.waking = make_waking(report, site),
		.meanwhile = make_meanwhile(report, site),
	};
}

/* Extends the text with a site, named by the caller of the library function that waits. */
static void list_idle_site(const struct report *report, const struct site *site,
			   const struct site *first, char **text)
{
	autofree char *before = *text;
	struct step step = site->stack.steps[site->stack.count > 1];
	autofree char *place = site->stack.count ? step_text(report->recording, step, false) : NULL;
	bool same_threads = site != first && site->group == first->group;

	*text = xasprintf("%s%s%s in %s (%s)", before,
			  site == first	 ? " "
			  : same_threads ? ","
					 : "; ",
			  same_threads ? "" : report_group(report, site->group),
			  place ?: MARKER_UNKNOWN, units_duration(site->ns).text);
}

/* The site with most waits, where work really arrives, comes first. Then comes the longest. */
static char *make_idle(const struct report *report)
{
	const struct tally *tally = &report->tally;
	double idle_ns = tally->idle_ns + tally->hidden_ns;
	struct units_text share = units_share(idle_ns, tally->total_ns + tally->hidden_ns);
	const struct site *busiest = NULL;
	size_t listed = 1;

	vec_each(site, &report->findings.sites)
		if (site->idle && (!busiest || site->waits > busiest->waits))
			busiest = site;
	if (idle_ns <= 0)
		return NULL;

	char *text = xasprintf("%s (%s) waiting for work%s", units_duration(idle_ns).text,
			       share.text, busiest ? ":" : ", hidden");

	if (!busiest)
		return text;
	list_idle_site(report, busiest, busiest, &text);
	vec_each(site, &report->findings.sites)
		if (site->idle && site != busiest && listed++ < IDLE_SITES)
			list_idle_site(report, site, busiest, &text);
	return text;
}

static char *make_stuck(const struct report *report)
{
	const struct stuck *stuck = report->findings.stuck.items;
	size_t others = 0;

	if (!report->findings.stuck.count)
		return NULL;
	for (size_t i = 1; i < report->findings.stuck.count; i++)
		others += stuck[i].threads;

	autofree char *more = others ? xasprintf(" and %zu more", others) : xstrdup("");
	autofree char *stack = report_route(report, &stuck->stack);

	return xasprintf("%s (%s)%s on a lock for %s%s, in %s",
			 units_counted(stuck->threads, "thread").text,
			 report_group(report, stuck->group), more,
			 stuck->throughout ? "the whole recording" : "the last ",
			 stuck->throughout ? "" : units_duration((double)stuck->ns).text, stack);
}

void prose_make(const struct report *report, struct prose *prose)
{
	report_await_findings(report);
	*prose = (struct prose){ .idle = make_idle(report), .stuck = make_stuck(report) };
	vec_each(site, &report->findings.sites) {
		bool matters =
			site->ns >
			(prose->causes.count ? LEAST_SHARE * report->findings.waiting_ns : 0);

		if (!site->idle && matters && prose->causes.count < MAX_TOLD_SITES)
			vec_push(&prose->causes, make_cause(report, site));
	}
}

void prose_free(struct prose *prose)
{
	vec_each(cause, &prose->causes) {
		free(cause->headline);
		free(cause->figures);
		free(cause->waiting);
		free(cause->waking);
		free(cause->meanwhile);
	}
	vec_free(&prose->causes);
	free(prose->idle);
	free(prose->stuck);
}
