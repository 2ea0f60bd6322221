#include "export/lock_prose.h"

#include "base/units.h"
#include "export/telling.h"

static char *lock_headline(const struct teller *teller, const char *who, uint32_t object)
{
	bool of_file = recording_object(teller->report->recording, object)->kind == OBJECT_FILE;

	return telling_headline(teller, who, of_file ? REASON_FILE_LOCK : REASON_FUTEX, true,
				object, NULL);
}

static char *one_thread(const struct teller *teller, uint32_t index)
{
	return telling_one_thread(teller, index, report_thread(teller->report, index)->last.name);
}

static void tell_deadlock(const struct teller *teller, const struct deadlock *deadlock,
			  section_list *sections)
{
	struct section section = { .topic = TOPIC_DEADLOCK };
	size_t all = teller->report->findings.deadlocks.count;

	for (size_t i = 0; i < MIN(deadlock->cycle.count, MAX(telling_top(teller), USUAL_TOP));
	     i++) {
		const struct blocked *link = &deadlock->cycle.items[i];
		autofree char *who = one_thread(teller, link->thread);
		struct told *told = vec_push(
			&section.findings,
			(struct told){ .headline = lock_headline(teller, who, link->object),
				       .spot = { SPOT_THREAD, &link->stack, .reason = REASON_FUTEX,
						 .object = link->object,
						 .thread = link->thread } });

		tell_stack(teller, told);
		tell_holder(teller, link->holder, link->object, false, told);
	}

	autofree char *which = all > 1 ? xasprintf(" (one of %zu)", all) : NULL;
	autofree char *cycle =
		deadlock->cycle.count > 1
			? xasprintf("%zu threads wait for one another", deadlock->cycle.count)
			: xstrdup("a thread waits for a lock that it holds");
	autofree char *behind =
		deadlock->bystanders
			? xasprintf(", with %s stuck behind",
				    units_counted(deadlock->bystanders, "more thread").text)
			: NULL;

	sections_add(sections, section,
		     xasprintf("Deadlock%s: %s%s", which ?: "", cycle, behind ?: ""));
}

void lock_prose_deadlocks(const struct teller *teller, section_list *sections)
{
	const struct findings *findings = &teller->report->findings;

	for (size_t i = 0; i < MIN(findings->deadlocks.count, telling_top(teller)); i++)
		tell_deadlock(teller, &findings->deadlocks.items[i], sections);
}

bool lock_prose_is_stuck_at(const struct teller *teller, const struct stuck *stuck,
			    const struct site *site)
{
	return site->group == stuck->group && !site->idle &&
	       telling_same_place(&site->stack, &stuck->stack) &&
	       telling_same_object(teller, telling_main_object(site), stuck->object) &&
	       (double)stuck->ns * (double)stuck->threads > site->ns / 2;
}

static struct told tell_stuck_group(const struct teller *teller, const struct stuck *stuck)
{
	autofree char *who = phrase_threads(teller, stuck->group, stuck->threads);
	struct told told = {
		.amount = stuck->throughout ? xstrdup("all the time")
					    : xasprintf("the last %s",
							units_duration((double)stuck->ns).text),
		.headline = lock_headline(teller, who, stuck->object),
		.spot = { SPOT_GROUP, &stuck->stack, stuck->group, REASON_FUTEX,
			  .object = stuck->object },
	};

	tell_stack(teller, &told);
	tell_holder(teller, stuck->holder, stuck->object, stuck->holder_ended, &told);
	vec_each(site, &teller->report->findings.sites)
		if (lock_prose_is_stuck_at(teller, stuck, site) &&
		    tell_causes(teller, &site->causes, &told))
			break;
	return told;
}

void lock_prose_stuck(const struct teller *teller, section_list *sections)
{
	struct section section = { .topic = TOPIC_STUCK };
	size_t threads = 0;

	vec_each(stuck, &teller->report->findings.stuck) {
		if (stuck->deadlocked)
			continue;
		threads += stuck->threads;
		if (section.findings.count < telling_top(teller))
			vec_push(&section.findings, tell_stuck_group(teller, stuck));
	}
	sections_add(sections, section,
		     xasprintf("Stuck: %s still waited for a lock at the end",
			       units_counted(threads, "thread").text));
}
