#include "export/stall_prose.h"

#include "base/units.h"
#include "export/telling.h"

#define LEAST_STALL_NS (10 * (int64_t)NS_PER_MS)
#define LEAST_QUEUE_STALL_NS (50 * (int64_t)NS_PER_MS)
/* A stall is unusual at this many times the median of its kind. */
#define UNUSUAL_FACTOR 3

static bool is_told_stall(const struct teller *teller, const struct stall *stall)
{
	const struct findings *findings = &teller->report->findings;

	for (const struct stall *longer = findings->stalls.items; longer < stall; longer++)
		if (longer->site == stall->site)
			return false;
	vec_each(stuck, &findings->stuck)
		if (stall->length_ns >= stuck->ns &&
		    telling_same_place(&stall->stack, &stuck->stack) &&
		    telling_same_object(teller, stall->object, stuck->object))
			return false;
	return telling_wants_small(teller) ||
	       stall->length_ns >=
		       (telling_is_queueing(stall->reason) ? LEAST_QUEUE_STALL_NS : LEAST_STALL_NS);
}

/* A stall does not say whether it is for a lock, but its site does. */
static bool is_for_lock(const struct teller *teller, const struct stall *stall)
{
	vec_each(site, &teller->report->findings.sites)
		if (site->reason == stall->reason &&
		    telling_same_place(&site->stack, &stall->stack))
			return site->lock;
	return false;
}

static struct told tell_stall(const struct teller *teller, const struct stall *stall)
{
	autofree char *who = telling_one_thread(teller, stall->thread, stall->name);
	autofree char *when = phrase_time(teller, stall->start_ns);
	bool unusual = stall->usual_ns > 0 && stall->length_ns / UNUSUAL_FACTOR >= stall->usual_ns;
	autofree char *usual =
		unusual ? xasprintf(" (usually %s)", units_duration((double)stall->usual_ns).text)
			: NULL;
	struct told told = {
		.amount = xasprintf("%s, %s%s", when, units_duration((double)stall->length_ns).text,
				    usual ?: ""),
		.headline = stall->reason == REASON_NONE
				    ? xasprintf("%s keeps running", who)
				    : telling_headline(teller, who, stall->reason,
						       is_for_lock(teller, stall), stall->object,
						       &stall->stack),
		.minor = (!unusual && stall->reason != REASON_NONE) ||
			 telling_is_queueing(stall->reason),
		.spot = { SPOT_THREAD, &stall->stack, .reason = stall->reason,
			  .object = stall->object, .thread = stall->thread,
			  .from_ns = stall->start_ns, .to_ns = stall->start_ns + stall->length_ns },
	};

	telling_add_blocked_loop(&told, stall->blocks_loop);
	tell_stack(teller, &told);
	if (stall->reason != REASON_NONE)
		tell_causes(teller, &stall->causes, &told);
	return told;
}

void stall_prose_tell(const struct teller *teller, section_list *sections)
{
	struct section section = { .topic = TOPIC_STALLS };
	size_t usual = 0, most_usual = teller->report->view->top ?: 2;

	vec_each(stall, &teller->report->findings.stalls) {
		if (section.findings.count == telling_top(teller) || !is_told_stall(teller, stall))
			continue;

		struct told told = tell_stall(teller, stall);

		/* Long waits that are like all of their kind must not crowd out a rare one. */
		if (told.minor && usual++ >= most_usual)
			told_free(&told);
		else
			vec_push(&section.findings, told);
	}
	sections_add(sections, section, xstrdup("Longest stalls, one of each kind"));
}
