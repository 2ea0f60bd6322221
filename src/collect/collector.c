#include "collect/collector.h"

#include <unistd.h>

#include "collect/collector_state.h"
#include "elf/debuginfod.h"

/* The inspector is offered a poll of goroutines this often, and decides by its budget. */
#define TASKS_OFFER_NS (30 * NS_PER_MS)
/* For the names of new frames, when a flush is shown as soon as it is written. */
#define NAMING_NS (200 * NS_PER_MS)

static void start_period_at_cut(struct collector *collector)
{
	struct period *period = &collector->period;

	period->start_ns = collector->cut.time_ns;
	hash_each(thread, period->threads.by_key) {
		if (!thread->cuts_missed)
			totals_restart(thread, period->start_ns);
		thread->base = thread->written;
		thread->id = NO_THREAD;
		naming_restart(&thread->naming);
		thread->unchanged = false;
		thread->awaiting_stacks = false;
		thread->open_slot = thread->waker_slot = 0;
		thread->recorded_start_ns = thread->open.start_ns = thread->waker_start_ns = 0;
	}
	name_book_clear(&period->names);
	collector->overflow.id = NO_THREAD;
	totals_restart(&collector->overflow, 0);
}

struct error *collector_open(struct capture *capture, const struct collector_options *options,
			     struct collector **result)
{
	struct collector *collector = *result = xcalloc(1, sizeof(*collector));
	const struct target *target = options->target;
	struct period *period = &collector->period;

	collector->capture = period->capture = capture;
	collector->kernel.program = capture_open_names(capture);
	collector->warn = collector->kernel.warn = options->warn;
	strcpy(collector->overflow.head.thread.comm, MARKER_LOST);
	strcpy(collector->overflow.naming.now, MARKER_LOST);
	collector->watched = options->watched;
	period->first = true;
	period->stacks_come_first = capture_resume_hook(capture) == RESUME_NONE;
	TRY(inspector_start(options->descriptors, capture_warm_bytes(capture),
			    capture_open_descriptions(capture), &collector->inspector));
	period->threads.inspector = collector->inspector;
	period->threads.no_arguments = target->no_arguments;
	if (target->selection == SELECT_COMMAND) {
		tracked_expect(&period->threads, target->ids.items[0]);
		if (target->command)
			inspector_ask(collector->inspector, ASK_FORESEE, target->command[0],
				      strlen(target->command[0]) + 1, NULL, 0);
	}

	/*
	 * This cut only finds the processes, so that they are read before the clock starts. Without
	 * a resume hook, it is also the only source of stacks for waits that are open already.
	 */
	TRY(intake_cut(collector, period->stacks_come_first ? CUT_OPENING : CUT_PASSING, 0));
	collector->ready_after = inspector_asked(collector->inspector);
	return NULL;
}

bool collector_is_ready(const struct collector *collector)
{
	return inspector_answered(collector->inspector) >= collector->ready_after ||
	       inspector_has_hung(collector->inspector);
}

struct error *collector_start(struct collector *collector)
{
	struct period *period = &collector->period;

	collector->started = true;
	TRY(intake_cut(collector, CUT_OPENING, 0));
	start_period_at_cut(collector);
	/* Waits are counted when they begin, and no earlier period has counted these. */
	hash_each(thread, period->threads.by_key)
		thread->base.waits -=
			!thread->cuts_missed && thread->account.state != STATE_RUNNING;
	return NULL;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	tracked_free_all(&collector->period.threads);
	name_book_clear(&collector->period.names);
	vec_each(draft, &collector->drafts) {
		struct spool spool = recorder_close(draft_finish(*draft));

		spool_close(&spool);
	}
	vec_free(&collector->drafts);
	inspector_free(collector->inspector);
	if (collector->kernel.symbols)
		kernel_symbols_free(collector->kernel.symbols);
	if (collector->kernel.program >= 0)
		close(collector->kernel.program);
	cut_free(&collector->cut);
	free(collector);
}

void collector_set_patience(struct collector *collector, enum patience patience)
{
	inspector_set_patience(collector->inspector, patience);
}

uint64_t collector_start_ns(const struct collector *collector)
{
	return collector->period.start_ns;
}

struct collector_progress collector_progress(const struct collector *collector)
{
	const struct period *period = &collector->period;
	struct collector_progress progress = {
		.threads = period->threads.alive,
		.kept_waits = period->kept_waits,
		.samples = period->samples,
		.fullness = inspector_fullness(collector->inspector),
		.haste_ns = collector->has_runtime ? collector->polled_ns
						   : MAX(collector->mapped_ns,
							 inspector_haste_ns(collector->inspector)),
		.unfinished_periods = collector->drafts.count - !!period->draft,
	};

	vec_each(draft, &collector->drafts) {
		progress.overdue |= draft_is_overdue(*draft);
		progress.write_failed |= recorder_failure(draft_resolver(*draft)->recorder) != 0;
	}
	return progress;
}

void collector_begin(struct collector *collector, struct recorder *recorder)
{
	struct period *period = &collector->period;

	period->draft =
		draft_new(collector->periods++, recorder, collector->inspector, &collector->kernel);
	period->slot = 0;
	vec_push(&collector->drafts, period->draft);
	recorder_mark(recorder, statuses_make_mark(collector, &collector->losses_before, false));
}

void collector_note(struct collector *collector, const char *text)
{
	recorder_note(period_recorder(&collector->period), text);
}

static void take_answer(void *context, const struct letter *answer)
{
	struct collector *collector = context;

	collector->has_runtime |= answer->kind == TELL_TASKS ||
				  (answer->kind == TELL_PLACE &&
				   ((const struct place_answer *)(answer + 1))->generated);
	if (answer->kind == TELL_TASKS)
		period_adopt_tasks(&collector->period,
				   ((const struct tasks_answer *)(answer + 1))->pid);
	if (answer->kind == TELL_COMMAND) {
		tracked_take_command(&collector->period.threads, answer, collector->polled_ns);
	} else if (answer->kind == TELL_HOLDER) {
		struct party_answer holder = *(const struct party_answer *)(answer + 1);

		waited_check_holder(&collector->period, &holder);
		vec_each(draft, &collector->drafts)
			draft_take_holder(*draft, &holder);
	} else if (answer->kind != TELL_FETCHED) {
		vec_each(draft, &collector->drafts)
			draft_take_answer(*draft, answer, collector->polled_ns);
	} else if (!collector->started) {
		/* After the start, the thread might have left its wait before it was read. */
		samples_take_fetched(&collector->period, (const void *)(answer + 1));
	}
}

static void warn_once(struct collector *collector, bool *warned, const char *what)
{
	if (*warned)
		return;

	const char *fix =
		inspector_names_have_hung(collector->inspector)
			? "Look for a mount that does not answer."
			: "offcpu was behind with its work: lower -F, or raise --threshold.";
	autofree char *warning = xasprintf(
		"reading the target's files or memory hung or took too long, so %s\n%s", what, fix);

	collector->warn(warning);
	*warned = true;
}

void collector_poll(struct collector *collector, uint64_t now_ns)
{
	struct inspector *inspector = collector->inspector;
	bool names_due = false, stacks_due = false;

	collector->polled_ns = now_ns;
	inspector_poll(inspector, now_ns, take_answer, collector);
	vec_each(draft, &collector->drafts) {
		draft_advance(*draft, collector->delivered_ns);
		if (draft_lacks_frames(*draft))
			warn_once(collector, &collector->warned_of_frames,
				  "some stacks show " MARKER_UNREAD " for their user frames");
		names_due |= draft_has_all_stacks(*draft) && !draft_has_all_names(*draft);
		names_due |= draft_holds_marks(*draft);
		stacks_due |= *draft != collector->period.draft && !draft_has_all_stacks(*draft);
	}
	if (names_due)
		inspector_signal(inspector, ASK_NAMES);
	inspector_send(inspector);
	if (collector->keeping_all && !stacks_due) {
		capture_resume(collector->capture);
		collector->keeping_all = false;
	}
}

static void offer_task_poll(struct collector *collector, uint64_t now_ns)
{
	struct period *period = &collector->period;

	if (!period->draft || now_ns - collector->tasks_offered_ns < TASKS_OFFER_NS ||
	    inspector_answered(collector->inspector) < collector->tasks_request)
		return;
	draft_ask_for_tasks(period->draft, period->start_ns, now_ns, false);
	collector->tasks_offered_ns = now_ns;
	collector->tasks_request = inspector_asked(collector->inspector);
}

void collector_read(struct collector *collector)
{
	collector->delivered_ns = capture_read(collector->capture, intake_message, collector);
	offer_task_poll(collector, capture_now_ns(collector->capture));
	collector_poll(collector, capture_now_ns(collector->capture));
}

bool collector_leave_capture(struct collector *collector)
{
	if (!collector->keeping_all)
		collector->capture = NULL;
	return !collector->capture;
}

struct recorder *collector_take_finished(struct collector *collector)
{
	struct draft **drafts = collector->drafts.items;

	if (!collector->drafts.count || !draft_is_whole(drafts[0]))
		return NULL;
	if (!draft_has_all_names(drafts[0]) && !collector->warned_of_names &&
	    debuginfod_is_downloading()) {
		collector->warn("debuginfod does not answer, so some frames have no names\n"
				"Check DEBUGINFOD_URLS, or unset it.");
		collector->warned_of_names = true;
	}
	if (!draft_has_all_names(drafts[0]))
		warn_once(collector, &collector->warned_of_names, "some frames have no names");

	struct recorder *recorder = draft_finish(drafts[0]);

	memmove(drafts, drafts + 1, --collector->drafts.count * sizeof(struct draft *));
	return recorder;
}

struct error *collector_flush(struct collector *collector)
{
	TRY(intake_cut(collector, CUT_PASSING, 0));

	struct capture_losses losses = capture_losses(collector->capture, false);

	statuses_write(collector, &losses);
	if (collector->watched)
		draft_hold_marks(collector->period.draft, collector->cut.time_ns + NAMING_NS);
	draft_mark(collector->period.draft, statuses_make_mark(collector, &losses, false));
	inspector_signal(collector->inspector, ASK_FLUSH);
	inspector_send(collector->inspector);
	return NULL;
}

struct error *collector_end(struct collector *collector, uint64_t when_ns, enum ending ending)
{
	struct period *period = &collector->period;
	struct error *error = intake_cut(collector, CUT_CLOSING, when_ns);
	struct capture_losses losses = capture_losses(collector->capture, true);

	if (!error) {
		hash_each(thread, period->threads.by_key) {
			samples_give_up_waiting(period, thread);
			/* Its last account is lost, so its time must not be assumed to run on. */
			if (!thread->ended && thread->cuts_missed && thread->id != NO_THREAD &&
			    thread->account.since_ns)
				totals_write(period, thread, thread->written.at_ns, true);
		}
		statuses_write(collector, &losses);
		period_end_tasks(period, collector->cut.time_ns);
	}

	struct mark mark = statuses_make_mark(collector, &losses, !error);

	mark.ending = error ? ENDING_ERROR : ending;
	draft_end(period->draft, mark);
	period->draft = NULL;
	collector->keeping_all = true;
	inspector_send(collector->inspector);
	collector->losses_before = losses;
	period->first = false;
	start_period_at_cut(collector);
	return error;
}
