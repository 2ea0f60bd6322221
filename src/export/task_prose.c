#include "export/task_prose.h"

#include "base/units.h"
#include "export/brief.h"

/* Less than this share of the recording's length is not worth telling. */
#define LEAST_SHARE 0.01
/* Nor is this share of the largest wait, where room is short. */
#define MINOR_SHARE 0.02
/* Polls miss the waits that fall between them, so they tell a length only if most last longer. */
#define MOST_ARRIVING_SHARE 0.5
#define LEAST_ARRIVALS 10

static const struct task_findings *findings_of(const struct teller *teller)
{
	return &teller->report->findings.tasks;
}

static double busy_ns(const struct teller *teller)
{
	return findings_of(teller)->ns - findings_of(teller)->idle_ns;
}

/* Nothing says that it holds up any work, and a lone goroutine is most often a loop of its own. */
static bool is_doubtful(const struct task_site *site)
{
	return site->why == EVIDENCE_NONE && site->state != STATE_RUNNABLE && site->most == 1;
}

/* The threads' findings have these exactly, and the goroutine adds nothing. */
static bool is_shown_by_threads(const struct task_site *site)
{
	return site->state == STATE_RUNNING ||
	       (site->wait == TASK_ON_THREAD && site->why == EVIDENCE_NONE);
}

size_t task_prose_pick(const struct teller *teller, bool with_small, size_t most,
		       const struct task_site **picked)
{
	const struct report *report = teller->report;
	double least_ns = with_small ? 0 : LEAST_SHARE * (double)report->tally.duration_ns;
	size_t count = 0;

	for (int doubtful = 0; doubtful < 2; doubtful++)
		vec_each(site, &findings_of(teller)->sites)
			if (count < most && !site->idle && site->ns >= least_ns &&
			    is_doubtful(site) == doubtful &&
			    (!is_shown_by_threads(site) || report->view->tasks))
				picked[count++] = site;
	return count;
}

static const char *doing(enum task_wait wait)
{
	static const char *const phrases[TASK_WAIT_COUNT] = {
		[TASK_RUNNING] = "running",
		[TASK_RUNNABLE] = "waiting for a turn to run",
		[TASK_ON_THREAD] = "in a system call or C code",
		[TASK_LOCK] = "waiting for a mutex",
		[TASK_SEMAPHORE] = "waiting for a semaphore",
		[TASK_DATABASE_POOL] = "waiting for a database/sql connection",
		[TASK_HTTP_POOL] = "waiting for an HTTP connection",
		[TASK_HTTP_REPLY] = "waiting for an HTTP reply",
		[TASK_CONNECT] = "connecting",
		[TASK_ACCEPT] = "waiting for a client",
		[TASK_WRITE] = "waiting to write",
		[TASK_DATAGRAM] = "waiting for a datagram",
		[TASK_READ] = "waiting to read",
		[TASK_JOIN] = "waiting for a WaitGroup",
		[TASK_CONDITION] = "waiting on a condition",
		[TASK_SLEEP] = "sleeping",
		[TASK_SEND] = "waiting to send on a channel",
		[TASK_RANGE] = "waiting to receive from a channel",
		[TASK_RECEIVE] = "waiting to receive from a channel",
		[TASK_SELECT] = "waiting in a select",
	};

	return phrases[wait];
}

static char *headline(const struct teller *teller, const struct task_site *site)
{
	const struct report *report = teller->report;
	const struct object *object = recording_object(report->recording, site->object);
	double mean = site->ns / (double)MAX(report->tally.duration_ns, 1);
	bool several = findings_of(teller)->processes > 1;
	autofree char *count = mean < 9.95 ? xasprintf("%.*f", mean < 0.95 ? 2 : 1, mean)
					   : xstrdup(units_count((uint64_t)(mean + 0.5)).text);
	autofree char *name = brief_name(report_text(report, object->name), teller->columns - 15);
	autofree char *action = doing(site->wait)
					? xstrdup(doing(site->wait))
					: xasprintf("in [%s]", report_text(report, site->reason));

	return xasprintf("%s goroutines%s%s %s%s%s", count, several ? " of " : "",
			 several ? report_thread_name(report, site->process) : "", action,
			 *name ? " on " : "", name);
}

static char *figures(const struct task_site *site)
{
	bool has_length = site->arrived >= LEAST_ARRIVALS && site->state == STATE_SLEEPING &&
			  site->arrived > (double)site->most &&
			  site->arrived <= MOST_ARRIVING_SHARE * site->seen;

	if (!has_length)
		return xasprintf("up to %s at once", units_count(site->most).text);
	return xasprintf("up to %s at once, parked ~%s at a time", units_count(site->most).text,
			 units_duration(site->ns / site->arrived).text);
}

struct told task_prose_tell(const struct teller *teller, const struct task_site *site)
{
	struct told told = {
		.share = site->ns / busy_ns(teller),
		.amount = phrase_amount(site->ns, busy_ns(teller), true),
		.headline = headline(teller, site),
		.figures = figures(site),
		.minor = is_doubtful(site) || site->ns < MINOR_SHARE * busy_ns(teller),
		.spot = { SPOT_TASKS, .stack = &site->stack },
	};

	tell_stack(teller, &told);
	if (site->creator.count && site->creator.steps[0].role == ROLE_OWN)
		vec_push(&told.details,
			 (struct detail){ phrase_in(teller, "started", &site->creator, 0),
					  .optional = true });
	return told;
}

/* The program's own idle goroutines are named, since only there can the verdict be in doubt. */
static char *largest_own_idle(const struct teller *teller)
{
	vec_each(site, &findings_of(teller)->sites) {
		for (uint32_t i = 0; site->idle && i < site->stack.count; i++) {
			struct route place = { 1, .steps[0] = site->stack.steps[i] };

			if (place.steps[0].role != ROLE_OWN)
				continue;

			autofree char *words =
				xasprintf(", such as %s", units_count(site->most).text);

			return phrase_in(teller, words, &place, 0);
		}
	}
	return xstrdup("");
}

static bool has_held_up_tasks(const struct teller *teller)
{
	const struct task_site *first;

	return task_prose_pick(teller, false, 1, &first) && !is_doubtful(first);
}

static bool is_all_go(const struct recording *recording)
{
	cleanup(intern_free) struct intern pids = { 0 };

	vec_each(thread, &recording->threads)
		if (thread->has_tasks)
			intern_add(&pids, &thread->pid, sizeof(thread->pid));
	vec_each(thread, &recording->threads)
		if (intern_find(&pids, &thread->pid, sizeof(thread->pid)) == INTERN_NONE)
			return false;
	return true;
}

/* A thread is idle while goroutines are held up, so the threads' share would then mislead. */
char *task_prose_idle(const struct teller *teller, char *of_threads)
{
	const struct task_findings *findings = findings_of(teller);
	double idle_ns = findings->idle_ns + findings->hidden_ns;
	autofree char *threads = of_threads;

	if (teller->report->view->tasks ||
	    (has_held_up_tasks(teller) && is_all_go(teller->report->recording)))
		free(take(threads));
	if (idle_ns <= 0)
		return take(threads);

	autofree char *own = largest_own_idle(teller);
	double mean = idle_ns / (double)MAX(teller->report->tally.duration_ns, 1);

	return xasprintf("%s%s~%s waiting for work%s%s", threads ?: "", threads ? ". Also " : "",
			 units_counted(MAX((uint64_t)(mean + 0.5), 1), "goroutine").text,
			 findings->hidden_ns > 0 ? ", hidden" : "", own);
}
