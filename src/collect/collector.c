#include "collect/collector.h"

#include <unistd.h>

#include "collect/period.h"
#include "elf/debuginfod.h"

/* How long a closing cut waits for threads that are reaped but have yet to leave their CPU. */
#define STRAGGLER_NS (500 * NS_PER_MS)
/* The inspector is offered a poll of goroutines this often, and decides by its budget. */
#define TASKS_OFFER_NS (30 * NS_PER_MS)
/* For the names of new frames, when a flush is shown as soon as it is written. */
#define NAMING_NS (200 * NS_PER_MS)

struct collector {
	struct capture *capture; /* NULL after collector_leave_capture */
	struct inspector *inspector;
	struct kernel_names kernel;
	void (*warn)(const char *warning);
	bool warned_of_frames;
	bool warned_of_names;
	uint64_t ready_after; /* the number of requests that load the first address spaces */
	bool watched;
	bool started;

	struct period period;
	uint32_t periods;
	VEC(struct draft *) drafts; /* oldest first; the open period's is the last */
	uint64_t delivered_ns;	    /* all records up to this time have been taken */
	uint64_t polled_ns;
	uint64_t tasks_offered_ns;
	uint64_t tasks_request; /* the number of that request */
	bool keeping_all;	/* a closing cut has made capture keep every wait that was open */
	struct cut cut;
	struct capture_losses losses_before;
	struct tracked overflow; /* stands for all threads whose last account was lost */
};

static void take_exit(struct collector *collector, const struct exit_record *record)
{
	struct period *period = &collector->period;
	struct tracked *thread = tracked_get(&period->threads, &record->head);

	if (thread->ended)
		return;
	totals_update(thread, &record->last);
	if (period->draft) {
		samples_give_up_waiting(period, thread);
		totals_write(period, thread, record->last.since_ns, true);
	}
	tracked_end(&period->threads, thread, record->head.flags & LIFE_EXEC);
}

static void tell_program(struct collector *collector, struct tracked *thread, uint32_t program)
{
	if (!thread || !program || program == thread->program)
		return;
	thread->program = program;
	inspector_tell_process(collector->inspector, ASK_PROGRAM,
			       (struct process_request){ .pid = (pid_t)thread->head.thread.pid,
							 .program = program });
}

static void take_birth(struct collector *collector, const struct birth_record *birth)
{
	tracked_born(&collector->period.threads, birth);
	tell_program(collector, tracked_by_key(&collector->period.threads, birth->head.thread.key),
		     birth->program);
}

static void take_pieces(struct collector *collector, const struct pieces_record *pieces)
{
	inspector_ask(collector->inspector, ASK_PIECES, pieces, sizeof(*pieces), pieces + 1,
		      pieces->bytes);
}

static void take_tracer_record(struct collector *collector, const struct message *message)
{
	const void *record = message->body;

	switch (((const struct record_head *)record)->type) {
	case RECORD_BIRTH:
		take_birth(collector, record);
		break;
	case RECORD_SAMPLED:
		samples_take_sampled(&collector->period, record);
		break;
	case RECORD_PIECES:
		take_pieces(collector, record);
		break;
	case RECORD_WAIT:
		vec_each(draft, &collector->drafts)
			draft_see_wait(*draft, record);
		samples_take_wait(&collector->period, record);
		break;
	case RECORD_STACKS:
		vec_each(draft, &collector->drafts)
			draft_see_stacks(*draft, record);
		samples_take_stacks(&collector->period, record);
		break;
	case RECORD_OBJECT:
		samples_take_object(&collector->period, record);
		break;
	case RECORD_WAKER:
		samples_take_waker(&collector->period, record, message->time_ns);
		break;
	case RECORD_EXIT:
		take_exit(collector, record);
		break;
	default:
		break;
	}
}

static void take_message(void *context, const struct message *message)
{
	struct collector *collector = context;
	struct inspector *inspector = collector->inspector;
	const struct task_message *task = message->body;
	const struct map_message *map = message->body;

	switch (message->kind) {
	case MESSAGE_TRACER:
		take_tracer_record(collector, message);
		break;
	case MESSAGE_SAMPLE:
		samples_take_event(&collector->period, message->body, message->time_ns);
		break;
	case MESSAGE_MAP:
		inspector_ask(inspector, ASK_MAP, map, sizeof(*map), map->path,
			      strlen(map->path) + 1);
		break;
	case MESSAGE_EXEC:
		inspector_tell_process(inspector, ASK_EXEC,
				       (struct process_request){ .pid = task->pid });
		break;
	case MESSAGE_RENAME:
		tracked_rename(&collector->period.threads, message->body);
		break;
	case MESSAGE_LOST:
		inspector_signal(inspector, ASK_DISTRUST);
		break;
	default:
		break;
	}
}

/* Returns the thread, unless it was not alive at the cut. */
static struct tracked *take_account(struct collector *collector, const struct record_head *head,
				    const struct account *account)
{
	if (head->born_ns > collector->cut.time_ns)
		return NULL;

	struct tracked *thread = tracked_get(&collector->period.threads, head);

	if (thread->ended)
		return NULL;
	totals_update(thread, account);
	thread->cuts_missed = 0;
	return thread;
}

/* Sees the records from after the cut, and uses those that tell of the time before it. */
static void look_back(void *context, const struct message *message)
{
	struct collector *collector = context;
	const struct record_head *head = message->body;
	const struct exit_record *gone = message->body;
	const struct wait_record *wait = message->body;
	const struct stacks_record *stacks = message->body;
	const struct object_record *object = message->body;
	uint64_t cut_ns = collector->cut.time_ns;

	if (message->kind != MESSAGE_TRACER)
		return;
	if (head->type == RECORD_EXIT && gone->cut_ns == cut_ns)
		take_account(collector, head, &gone->at_cut);
	else if (head->type == RECORD_PIECES ||
		 (head->type == RECORD_EXIT && gone->last.since_ns <= cut_ns) ||
		 (head->type == RECORD_WAIT && wait->start_ns < cut_ns) ||
		 (head->type == RECORD_OBJECT && object->wait_start_ns < cut_ns) ||
		 ((head->type == RECORD_STACKS || head->type == RECORD_WAKER) &&
		  stacks->wait_start_ns < cut_ns))
		take_tracer_record(collector, message);
}

static bool anyone_missing(const struct collector *collector)
{
	hash_each(thread, collector->period.threads.by_key)
		if (!thread->ended && thread->cuts_missed == 1)
			return true;
	return false;
}

static void take_open_stacks(struct collector *collector, struct tracked *thread,
			     const struct cut_thread *reported)
{
	const struct stacks_record *stacks = reported->stacks;
	struct fetch_request fetch = { MAX(
		reported->status->stack_bytes,
		capture_sampler(collector->capture)->sampling.stack_bytes) };

	if (collector->period.draft)
		samples_take_open_stacks(&collector->period, thread, stacks, fetch.stack_bytes);
	else if (!collector->started && collector->period.stacks_come_first)
		inspector_ask(collector->inspector, ASK_FETCH, &fetch, sizeof(fetch), stacks,
			      stacks_record_bytes(stacks));
}

/* Afterwards, each thread that was alive at the cut has its account and no missed cuts. */
static struct error *take_cut(struct collector *collector, enum cut_kind kind, uint64_t when_ns)
{
	struct capture *capture = collector->capture;
	struct cut *cut = &collector->cut;

	TRY(capture_cut(capture, kind, when_ns, cut));
	capture_read_until(capture, cut->time_ns, take_message, collector);
	hash_each(thread, collector->period.threads.by_key)
		thread->cuts_missed++;
	vec_each(reported, &cut->threads) {
		struct tracked *thread = take_account(collector, &reported->status->head,
						      &reported->status->account);

		tell_program(collector, thread, reported->status->program);
		if (thread && reported->object)
			thread->found_open = *reported->object;
		if (thread && reported->stacks)
			take_open_stacks(collector, thread, reported);
	}
	inspector_send(collector->inspector);
	if (kind == CUT_PASSING)
		return NULL;

	/* A thread that exits around the cut is not in the scan, but has sent its account. */
	uint64_t deadline_ns = capture_now_ns(capture) + STRAGGLER_NS;

	do
		capture_peek(capture, look_back, collector);
	while (anyone_missing(collector) && capture_now_ns(capture) < deadline_ns);
	return NULL;
}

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
	TRY(inspector_start(options->descriptors, capture_open_descriptions(capture),
			    &collector->inspector));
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
	TRY(take_cut(collector, period->stacks_come_first ? CUT_OPENING : CUT_PASSING, 0));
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
	TRY(take_cut(collector, CUT_OPENING, 0));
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
		.unfinished_periods = collector->drafts.count - !!period->draft,
	};

	vec_each(draft, &collector->drafts) {
		progress.overdue |= draft_is_overdue(*draft);
		progress.write_failed |= recorder_failure(draft_resolver(*draft)->recorder) != 0;
	}
	return progress;
}

static void write_overflow(struct collector *collector, const struct capture_losses *losses)
{
	struct tracked *overflow = &collector->overflow;

	if (losses->overflow_threads == collector->losses_before.overflow_threads)
		return;
	overflow->account.since_ns = collector->cut.time_ns;
	for (int state = 0; state < STATE_COUNT; state++)
		overflow->account.ns[state] = overflow->account.lost_ns[state] =
			losses->overflow_ns[state];
	overflow->head.born_ns = collector->period.start_ns;
	totals_write(&collector->period, overflow, collector->cut.time_ns, true);
}

static struct mark make_mark(struct collector *collector, const struct capture_losses *losses,
			     bool final)
{
	const struct capture_losses *before = &collector->losses_before;
	struct recorder *recorder = period_recorder(&collector->period);
	const char *sampler = layout_name(capture_sampler(collector->capture)->layout);

	return (struct mark){
		.at_ns = period_time(&collector->period, collector->cut.time_ns),
		.final = final,
		.sampler = recorder_string(recorder, sampler),
		.lost_records = minus_or_zero(losses->records, before->records),
		.lost_samples = minus_or_zero(losses->samples, before->samples),
		.throttles = losses->throttles - before->throttles,
		.untracked_threads = losses->untracked_threads - before->untracked_threads,
		.overflow_threads = losses->overflow_threads - before->overflow_threads,
		.skipped_hooks = losses->skipped_hooks - before->skipped_hooks,
		.unseen_wakeups = losses->unseen_wakeups - before->unseen_wakeups,
		.skipped_children = losses->skipped_children,
	};
}

void collector_begin(struct collector *collector, struct recorder *recorder)
{
	struct period *period = &collector->period;

	period->draft =
		draft_new(collector->periods++, recorder, collector->inspector, &collector->kernel);
	period->slot = 0;
	vec_push(&collector->drafts, period->draft);
	recorder_mark(recorder, make_mark(collector, &collector->losses_before, false));
}

void collector_note(struct collector *collector, const char *text)
{
	recorder_note(period_recorder(&collector->period), text);
}

static void take_answer(void *context, const struct letter *answer)
{
	struct collector *collector = context;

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

	autofree char *warning =
		xasprintf("reading the target's files or memory hung or took too long, so %s\n"
			  "Look for a mount that does not answer.",
			  what);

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
	collector->delivered_ns = capture_read(collector->capture, take_message, collector);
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

static void end_thread(struct period *period, struct tracked *thread, uint64_t at_ns)
{
	samples_give_up_waiting(period, thread);
	if (thread->account.since_ns)
		totals_write(period, thread, at_ns, true);
	tracked_end(&period->threads, thread, false);
}

static void write_statuses(struct collector *collector, const struct capture_losses *losses)
{
	struct period *period = &collector->period;
	uint64_t cut_ns = collector->cut.time_ns;

	period_update_commands(period);
	vec_each(reported, &collector->cut.threads) {
		const struct record_head *head = &reported->status->head;
		struct tracked *thread = tracked_by_key(&period->threads, head->thread.key);

		if (head->flags & STATUS_LEFT && thread && !thread->ended)
			end_thread(period, thread, cut_ns);
	}
	hash_each(thread, period->threads.by_key) {
		if (thread->ended && thread->cuts_missed > 1)
			tracked_remove(&period->threads, thread);
		else if (thread->ended)
			continue;
		else if (!thread->cuts_missed)
			totals_write(period, thread, cut_ns, false);
		else if (thread->cuts_missed > 1 && losses->overflow_threads)
			end_thread(period, thread, thread->written.at_ns);
	}
	write_overflow(collector, losses);
}

struct error *collector_flush(struct collector *collector)
{
	TRY(take_cut(collector, CUT_PASSING, 0));

	struct capture_losses losses = capture_losses(collector->capture, false);

	write_statuses(collector, &losses);
	if (collector->watched)
		draft_hold_marks(collector->period.draft, collector->cut.time_ns + NAMING_NS);
	draft_mark(collector->period.draft, make_mark(collector, &losses, false));
	inspector_signal(collector->inspector, ASK_FLUSH);
	inspector_send(collector->inspector);
	return NULL;
}

struct error *collector_end(struct collector *collector, uint64_t when_ns, enum ending ending)
{
	struct period *period = &collector->period;
	struct error *error = take_cut(collector, CUT_CLOSING, when_ns);
	struct capture_losses losses = capture_losses(collector->capture, true);

	if (!error) {
		hash_each(thread, period->threads.by_key) {
			samples_give_up_waiting(period, thread);
			/* Its last account is lost, so its time must not be assumed to run on. */
			if (!thread->ended && thread->cuts_missed && thread->id != NO_THREAD &&
			    thread->account.since_ns)
				totals_write(period, thread, thread->written.at_ns, true);
		}
		write_statuses(collector, &losses);
		period_end_tasks(period, collector->cut.time_ns);
	}

	struct mark mark = make_mark(collector, &losses, !error);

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
