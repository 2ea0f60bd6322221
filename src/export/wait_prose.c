#include "export/wait_prose.h"

#include "export/lock_prose.h"
#include "export/telling.h"

/* Every thread waits a little for a CPU. */
#define LEAST_QUEUE_SHARE 0.05
/* An object with this share of a site's waiting is named in the headline. */
#define SOLE_OBJECT_SHARE 0.95

static bool is_small(const struct teller *teller, const struct site *site)
{
	double least = telling_is_queueing(site->reason) ? LEAST_QUEUE_SHARE : LEAST_SHARE;

	/* Without a kept wait there is no stack to act on. */
	if (site->reason != REASON_NONE && !site->max_ns &&
	    site->ns < LEAST_QUEUE_SHARE * teller->report->tally.total_ns)
		return true;
	return site->ns < least * MAX(site->threads_ns, (double)teller->report->tally.duration_ns);
}

static struct told tell_wait(const struct teller *teller, const struct site *site)
{
	autofree char *who = phrase_threads(teller, site->group, site->threads);
	uint32_t object = telling_main_object(site);
	bool sole = object && site->objects.largest.items[0].ns >= SOLE_OBJECT_SHARE * site->ns;
	struct told told = {
		.share = site->ns / site->threads_ns,
		.amount = phrase_amount(site->ns, site->threads_ns, false),
		.headline = telling_headline(teller, who, site->reason, site->lock,
					     sole ? object : NO_OBJECT, &site->stack),
		.figures = sole ? phrase_figures_of_main_object(site) : phrase_figures(site),
		.minor = site->harmless,
		.spot = spot_of_site(site),
	};

	telling_add_blocked_loop(&told, site->blocks_loop);
	if (!sole)
		tell_objects(teller, site, &told);
	tell_stack(teller, &told);

	bool explained = tell_causes(teller, &site->causes, &told);
	bool relayed = explained && tell_go_between(teller, site, &told);
	size_t holder_at = told.details.count;

	/* One of many holders must not read as the only one. */
	tell_holder(teller, site->holder, object, false, &told);
	if (holder_at < told.details.count && site->waits > 1) {
		autofree char *held = told.details.items[holder_at].text;

		told.details.items[holder_at] =
			(struct detail){ xasprintf("%s in the longest wait", held),
					 .optional = explained };
	}
	if (!relayed && (holder_at == told.details.count || site->waker_stack.count))
		tell_waker(teller, site, explained, &told);
	return told;
}

enum standing {
	STANDING_MAJOR,
	STANDING_HARMLESS,
	STANDING_SMALL,
	STANDING_UNTOLD,
};

static enum standing standing_of(const struct teller *teller, const struct site *site)
{
	if (site->idle)
		return STANDING_UNTOLD;
	vec_each(stuck, &teller->report->findings.stuck)
		if (lock_prose_is_stuck_at(teller, stuck, site))
			return STANDING_UNTOLD;
	if (is_small(teller, site))
		return telling_wants_small(teller) ? STANDING_SMALL : STANDING_UNTOLD;
	return site->harmless ? STANDING_HARMLESS : STANDING_MAJOR;
}

struct contender {
	const struct site *site;
	enum standing standing;
};

/* A plain sleep was asked for, so it matters only as far as it holds up others. */
static double concern_ns(const struct site *site)
{
	return site->reason == REASON_TIMER && !site->harmless && !site->blocks_loop
		       ? MIN(site->ns, site->held_up_ns)
		       : site->ns;
}

static int compare_contenders(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;

	return COMPARE(a->standing, b->standing) ?:
		       COMPARE(concern_ns(b->site), concern_ns(a->site)) ?:
								       COMPARE(a->site, b->site);
}

void wait_prose_waits(const struct teller *teller, section_list *sections)
{
	struct section section = { .topic = TOPIC_WAITS };
	autovec VEC(struct contender) contenders = { 0 };

	vec_each(site, &teller->report->findings.sites)
		vec_push(&contenders, (struct contender){ site, standing_of(teller, site) });
	vec_sort(&contenders, compare_contenders);
	vec_each(each, &contenders)
		if (section.findings.count < telling_top(teller) &&
		    each->standing != STANDING_UNTOLD)
			vec_push(&section.findings, tell_wait(teller, each->site));
	sections_add(sections, section, xstrdup("Top waits, as shares of their threads' time"));
}

void wait_prose_running(const struct teller *teller, section_list *sections)
{
	struct section section = { .topic = TOPIC_RUNNING };

	vec_each(site, &teller->report->findings.running) {
		if (section.findings.count == telling_top(teller) ||
		    (is_small(teller, site) && !telling_wants_small(teller)))
			continue;

		autofree char *who = phrase_threads(teller, site->group, site->threads);
		char *amount = phrase_amount(site->ns, site->threads_ns, true);

		vec_push(&section.findings,
			 (struct told){ site->ns / site->threads_ns, amount,
					.headline = phrase_in(teller, who, &site->stack,
							      strlen(amount) + strlen(": ")),
					.spot = spot_of_site(site) });
	}
	sections_add(sections, section,
		     xstrdup("Top running functions, as shares of their threads' time"));
}
