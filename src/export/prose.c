#include "export/prose.h"

#include "base/text.h"
#include "base/units.h"
#include "export/brief.h"
#include "export/phrases.h"
#include "export/task_prose.h"

/* So many findings of one topic are told, unless --top says otherwise. */
#define USUAL_TOP 5
/* Less than this share of its threads' time, or of the recording's length, is not worth telling. */
#define LEAST_SHARE 0.01
/* Every thread waits a little for a CPU. */
#define LEAST_QUEUE_SHARE 0.05
#define LEAST_STALL_NS (10 * (int64_t)NS_PER_MS)
#define LEAST_QUEUE_STALL_NS (50 * (int64_t)NS_PER_MS)
/* A stall is unusual at this many times the median of its kind. */
#define UNUSUAL_FACTOR 3
/* A step of the critical path with this share also says what it did. */
#define LARGE_STEP_SHARE 0.1
/* An object with this share of a site's waiting is named in the headline. */
#define SOLE_OBJECT_SHARE 0.95

static size_t top(const struct teller *teller)
{
	return teller->report->view->top ?: USUAL_TOP;
}

/* Whoever asks for so many findings, or for certain waits, wants the small ones too. */
static bool wants_small(const struct teller *teller)
{
	const struct view *view = teller->report->view;

	return view->top || view->states != ALL_STATES || view_filters_waits(view);
}

static void add_section(struct prose *prose, struct section section, char *heading)
{
	section.heading = heading;
	if (section.findings.count)
		vec_push(&prose->sections, section);
	else
		free(heading);
}

static char *headline(const struct teller *teller, const char *who, enum reason reason, bool lock,
		      uint32_t object, const struct route *stack)
{
	autofree char *action = phrase_doing(teller, reason, lock, object, stack);

	return xasprintf("%s %s", who, action);
}

static void say_if_loop_is_blocked(struct told *told, bool blocks_loop)
{
	autofree char *plain = take(told->headline);

	told->headline =
		xasprintf("%s%s", plain, blocks_loop ? ", which blocks its event loop" : "");
}

static char *lock_headline(const struct teller *teller, const char *who, uint32_t object)
{
	bool of_file = recording_object(teller->report->recording, object)->kind == OBJECT_FILE;

	return headline(teller, who, of_file ? REASON_FILE_LOCK : REASON_FUTEX, true, object, NULL);
}

static char *one_thread_as(const struct teller *teller, uint32_t index, uint32_t name)
{
	return xasprintf("%s (tid %u)", report_thread_name(teller->report, name),
			 report_thread(teller->report, index)->tid);
}

static char *one_thread(const struct teller *teller, uint32_t index)
{
	return one_thread_as(teller, index, report_thread(teller->report, index)->last.name);
}

static void tell_deadlock(const struct teller *teller, const struct deadlock *deadlock,
			  struct prose *prose)
{
	struct section section = { .topic = TOPIC_DEADLOCK };
	size_t all = teller->report->findings.deadlocks.count;

	for (size_t i = 0; i < MIN(deadlock->cycle.count, MAX(top(teller), USUAL_TOP)); i++) {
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

	add_section(prose, section,
		    xasprintf("Deadlock%s: %s%s", which ?: "", cycle, behind ?: ""));
}

/* As far as both go, up to the first function of the program's own. */
static bool same_place(const struct route *a, const struct route *b)
{
	for (uint32_t i = 0; i < MIN(a->count, b->count); i++) {
		if (a->steps[i].frame != b->steps[i].frame || a->steps[i].nth != b->steps[i].nth)
			return false;
		if (a->steps[i].role == ROLE_OWN)
			break;
	}
	return true;
}

static uint32_t main_object(const struct site *site)
{
	return site->objects.largest.count ? site->objects.largest.items[0].object : NO_OBJECT;
}

static bool same_object(const struct teller *teller, uint32_t a, uint32_t b)
{
	return recording_object(teller->report->recording, a)->name ==
	       recording_object(teller->report->recording, b)->name;
}

/* Most of the site's time is that of these stuck threads, so the two are one finding. */
static bool is_stuck_at(const struct teller *teller, const struct stuck *stuck,
			const struct site *site)
{
	return site->group == stuck->group && !site->idle &&
	       same_place(&site->stack, &stuck->stack) &&
	       same_object(teller, main_object(site), stuck->object) &&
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
		if (is_stuck_at(teller, stuck, site) && tell_causes(teller, &site->causes, &told))
			break;
	return told;
}

static void tell_stuck(const struct teller *teller, struct prose *prose)
{
	struct section section = { .topic = TOPIC_STUCK };
	size_t threads = 0;

	vec_each(stuck, &teller->report->findings.stuck) {
		if (stuck->deadlocked)
			continue;
		threads += stuck->threads;
		if (section.findings.count < top(teller))
			vec_push(&section.findings, tell_stuck_group(teller, stuck));
	}
	add_section(prose, section,
		    xasprintf("Stuck: %s still waited for a lock at the end",
			      units_counted(threads, "thread").text));
}

struct told prose_tell_step(const struct teller *teller, const struct path_step *step,
			    size_t command_columns)
{
	const struct report *report = teller->report;
	const struct critical_path *path = &report->findings.path;
	double whole_ns = (double)path->elapsed_ns;
	uint32_t pid = report_thread(report, step->thread)->pid;
	autofree char *command =
		brief_command(report_command(report, step->thread), command_columns);
	struct told told = {
		step->ns / whole_ns,
		phrase_amount(step->ns, whole_ns, path->estimated),
		.headline = xasprintf("%s (pid %u)", command, pid),
		.spot = { SPOT_PROCESS, .thread = step->thread, .pid = pid,
			  .from_ns = step->start_ns, .to_ns = step->end_ns },
	};

	if (told.share >= LARGE_STEP_SHARE && step->runs_tasks)
		vec_push(
			&told.details,
			(struct detail){
				xstrdup("with whatever its goroutines waited for, which the path cannot follow"),
				.optional = false });
	else if (told.share >= LARGE_STEP_SHARE)
		tell_activity(teller, &step->causes, &told);
	return told;
}

static void tell_path(const struct teller *teller, struct prose *prose)
{
	const struct report *report = teller->report;
	const struct critical_path *path = &report->findings.path;
	struct section section = { .topic = TOPIC_PATH };
	double whole_ns = (double)path->elapsed_ns;

	if (!recording_has_children(report->recording))
		return;
	vec_each(step, &path->steps) {
		if (section.findings.count == top(teller) ||
		    (section.findings.count && step->ns < LEAST_SHARE * whole_ns &&
		     !report->view->top))
			break;
		/* With the amount and the pid, it takes two lines at most. */
		vec_push(&section.findings,
			 prose_tell_step(teller, step, 2 * teller->columns - 50));
	}
	add_section(
		prose, section,
		xasprintf("Critical path: %s through %zu process%s, with %.2f CPUs busy on average",
			  units_duration(whole_ns).text, path->steps.count,
			  path->steps.count == 1 ? "" : "es", path->busy_cpus));
}

static bool is_queueing(enum reason reason)
{
	return reason == REASON_WOKEN || reason == REASON_PREEMPTED;
}

static bool is_small(const struct teller *teller, const struct site *site)
{
	double least = is_queueing(site->reason) ? LEAST_QUEUE_SHARE : LEAST_SHARE;

	/* Without a kept wait there is no stack to act on. */
	if (site->reason != REASON_NONE && !site->max_ns &&
	    site->ns < LEAST_QUEUE_SHARE * teller->report->tally.total_ns)
		return true;
	return site->ns < least * MAX(site->threads_ns, (double)teller->report->tally.duration_ns);
}

static struct told tell_wait(const struct teller *teller, const struct site *site)
{
	autofree char *who = phrase_threads(teller, site->group, site->threads);
	uint32_t object = main_object(site);
	bool sole = object && site->objects.largest.items[0].ns >= SOLE_OBJECT_SHARE * site->ns;
	struct told told = {
		.share = site->ns / site->threads_ns,
		.amount = phrase_amount(site->ns, site->threads_ns, false),
		.headline = headline(teller, who, site->reason, site->lock,
				     sole ? object : NO_OBJECT, &site->stack),
		.figures = sole ? phrase_figures_of_main_object(site) : phrase_figures(site),
		.minor = site->harmless,
		.spot = spot_of_site(site),
	};

	say_if_loop_is_blocked(&told, site->blocks_loop);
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
		if (is_stuck_at(teller, stuck, site))
			return STANDING_UNTOLD;
	if (is_small(teller, site))
		return wants_small(teller) ? STANDING_SMALL : STANDING_UNTOLD;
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

static void tell_waits(const struct teller *teller, struct prose *prose)
{
	struct section section = { .topic = TOPIC_WAITS };
	autovec VEC(struct contender) contenders = { 0 };

	vec_each(site, &teller->report->findings.sites)
		vec_push(&contenders, (struct contender){ site, standing_of(teller, site) });
	vec_sort(&contenders, compare_contenders);
	vec_each(each, &contenders)
		if (section.findings.count < top(teller) && each->standing != STANDING_UNTOLD)
			vec_push(&section.findings, tell_wait(teller, each->site));
	add_section(prose, section, xstrdup("Top waits, as shares of their threads' time"));
}

static void tell_tasks(const struct teller *teller, struct prose *prose)
{
	struct section section = { .topic = TOPIC_TASKS };
	const struct task_site *picked[MAX_TASK_SITES];
	size_t most = teller->report->view->top ?: 2 * USUAL_TOP;
	size_t count = task_prose_pick(teller, wants_small(teller), most, picked);

	for (size_t i = 0; i < count; i++)
		vec_push(&section.findings, task_prose_tell(teller, picked[i]));
	add_section(
		prose, section,
		xstrdup("Top goroutine waits, as shares of their time that is not idle (estimates)"));
}

static void tell_running(const struct teller *teller, struct prose *prose)
{
	struct section section = { .topic = TOPIC_RUNNING };

	vec_each(site, &teller->report->findings.running) {
		if (section.findings.count == top(teller) ||
		    (is_small(teller, site) && !wants_small(teller)))
			continue;

		autofree char *who = phrase_threads(teller, site->group, site->threads);
		char *amount = phrase_amount(site->ns, site->threads_ns, true);

		vec_push(&section.findings,
			 (struct told){ site->ns / site->threads_ns, amount,
					.headline = phrase_in(teller, who, &site->stack,
							      strlen(amount) + strlen(": ")),
					.spot = spot_of_site(site) });
	}
	add_section(prose, section,
		    xstrdup("Top running functions, as shares of their threads' time"));
}

static bool is_told_stall(const struct teller *teller, const struct stall *stall)
{
	const struct findings *findings = &teller->report->findings;

	for (const struct stall *longer = findings->stalls.items; longer < stall; longer++)
		if (longer->site == stall->site)
			return false;
	vec_each(stuck, &findings->stuck)
		if (stall->length_ns >= stuck->ns && same_place(&stall->stack, &stuck->stack) &&
		    same_object(teller, stall->object, stuck->object))
			return false;
	return wants_small(teller) ||
	       stall->length_ns >=
		       (is_queueing(stall->reason) ? LEAST_QUEUE_STALL_NS : LEAST_STALL_NS);
}

/* A stall does not say whether it is for a lock, but its site does. */
static bool is_for_lock(const struct teller *teller, const struct stall *stall)
{
	vec_each(site, &teller->report->findings.sites)
		if (site->reason == stall->reason && same_place(&site->stack, &stall->stack))
			return site->lock;
	return false;
}

static struct told tell_stall(const struct teller *teller, const struct stall *stall)
{
	autofree char *who = one_thread_as(teller, stall->thread, stall->name);
	autofree char *when = phrase_time(teller, stall->start_ns);
	bool unusual = stall->usual_ns > 0 && stall->length_ns / UNUSUAL_FACTOR >= stall->usual_ns;
	autofree char *usual =
		unusual ? xasprintf(" (usually %s)", units_duration((double)stall->usual_ns).text)
			: NULL;
	struct told told = {
		.amount = xasprintf("%s, %s%s", when, units_duration((double)stall->length_ns).text,
				    usual ?: ""),
		.headline = stall->reason == REASON_NONE ? xasprintf("%s keeps running", who)
							 : headline(teller, who, stall->reason,
								    is_for_lock(teller, stall),
								    stall->object, &stall->stack),
		.minor = (!unusual && stall->reason != REASON_NONE) || is_queueing(stall->reason),
		.spot = { SPOT_THREAD, &stall->stack, .reason = stall->reason,
			  .object = stall->object, .thread = stall->thread,
			  .from_ns = stall->start_ns, .to_ns = stall->start_ns + stall->length_ns },
	};

	say_if_loop_is_blocked(&told, stall->blocks_loop);
	tell_stack(teller, &told);
	if (stall->reason != REASON_NONE)
		tell_causes(teller, &stall->causes, &told);
	return told;
}

static void tell_stalls(const struct teller *teller, struct prose *prose)
{
	struct section section = { .topic = TOPIC_STALLS };
	size_t usual = 0, most_usual = teller->report->view->top ?: 2;

	vec_each(stall, &teller->report->findings.stalls) {
		if (section.findings.count == top(teller) || !is_told_stall(teller, stall))
			continue;

		struct told told = tell_stall(teller, stall);

		/* Long waits that are like all of their kind must not crowd out a rare one. */
		if (told.minor && usual++ >= most_usual)
			told_free(&told);
		else
			vec_push(&section.findings, told);
	}
	add_section(prose, section, xstrdup("Longest stalls, one of each kind"));
}

void prose_make(const struct report *report, size_t columns, const char *joint, struct prose *prose)
{
	static const char *const endings[ENDING_COUNT] = {
		[ENDING_DURATION] = "ended when its duration was up",
		[ENDING_PERIOD] = "ended with its period",
		[ENDING_SIGNAL] = "ended by Ctrl-C or a signal",
		[ENDING_TARGETS_GONE] = "ended when the target exited",
		[ENDING_ERROR] = "ended by an error",
	};
	const struct teller teller = { report, columns, joint };
	const struct findings *findings = &report->findings;

	report_await_findings(report);
	*prose = (struct prose){ .idle = task_prose_idle(&teller, phrase_idle(&teller)),
				 .ending = report->view->latest ? NULL
								: endings[report_ending(report)] };
	for (size_t i = 0; i < MIN(findings->deadlocks.count, top(&teller)); i++)
		tell_deadlock(&teller, &findings->deadlocks.items[i], prose);
	tell_stuck(&teller, prose);
	tell_path(&teller, prose);
	tell_tasks(&teller, prose);
	tell_waits(&teller, prose);
	tell_running(&teller, prose);
	tell_stalls(&teller, prose);
}

void prose_free(struct prose *prose)
{
	vec_each(section, &prose->sections) {
		vec_each(told, &section->findings)
			told_free(told);
		vec_free(&section->findings);
		free(section->heading);
	}
	vec_free(&prose->sections);
	free(prose->idle);
}
