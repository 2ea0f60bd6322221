#include "collect/collector.h"

#include "collect/period.h"

/* How long a closing cut waits for threads that are reaped but have yet to leave their CPU. */
#define STRAGGLER_NS (500 * NS_PER_MS)

struct collector {
	struct capture *capture;
	struct period period;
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
	if (period_recorder(period)) {
		samples_give_up_waiting(period, thread);
		totals_write(period, thread, record->last.since_ns, true);
	}
	tracked_end(&period->threads, thread, record->head.flags & LIFE_EXEC);
}

static void take_tracer_record(struct collector *collector, const struct message *message)
{
	const void *record = message->body;

	switch (((const struct record_head *)record)->type) {
	case RECORD_BIRTH:
		tracked_born(&collector->period.threads, record);
		break;
	case RECORD_WAIT:
		samples_take_wait(&collector->period, record);
		break;
	case RECORD_STACKS:
		samples_take_stacks(&collector->period, record);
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
	struct spaces *spaces = collector->period.resolver.spaces;
	const struct map_message *map = message->body;

	switch (message->kind) {
	case MESSAGE_TRACER:
		take_tracer_record(collector, message);
		break;
	case MESSAGE_SAMPLE:
		samples_take_event(&collector->period, message->body, message->time_ns);
		break;
	case MESSAGE_MAP:
		spaces_map(spaces, map->pid,
			   &(struct mapping_info){ map->start, map->end, map->file_offset,
						   map->device, map->inode, map->path });
		break;
	case MESSAGE_EXEC:
		spaces_exec(spaces, ((const struct task_message *)message->body)->pid);
		break;
	case MESSAGE_LOST:
		spaces_distrust(spaces);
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
	uint64_t cut_ns = collector->cut.time_ns;

	if (message->kind != MESSAGE_TRACER)
		return;
	if (head->type == RECORD_EXIT && gone->cut_ns == cut_ns)
		take_account(collector, head, &gone->at_cut);
	else if ((head->type == RECORD_EXIT && gone->last.since_ns <= cut_ns) ||
		 (head->type == RECORD_WAIT && wait->start_ns < cut_ns) ||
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

		if (thread && reported->stacks)
			samples_take_open_stacks(&collector->period, thread, reported->stacks,
						 capture_sampler(capture)->sampling.stack_bytes);
	}
	if (kind == CUT_PASSING)
		return NULL;

	/* A thread that woke while its stack was read has a record now, which is the one to trust.
	 */
	uint64_t deadline_ns = capture_now_ns(capture) + STRAGGLER_NS;

	do
		capture_peek(capture, look_back, collector);
	while (anyone_missing(collector) && capture_now_ns(capture) < deadline_ns);
	capture_resume(capture);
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
		thread->unchanged = false;
		thread->awaiting_stacks = false;
		thread->recorded_start_ns = thread->open.start_ns = thread->waker_start_ns = 0;
	}
	collector->overflow.id = NO_THREAD;
	totals_restart(&collector->overflow, 0);
}

struct error *collector_open(struct capture *capture, const struct target *target,
			     size_t descriptors, struct collector **result)
{
	struct collector *collector = *result = xcalloc(1, sizeof(*collector));
	struct period *period = &collector->period;

	collector->capture = capture;
	strcpy(collector->overflow.head.thread.comm, MARKER_LOST);
	period->first = true;
	period->stacks_come_first = capture_resume_hook(capture) == RESUME_NONE;
	TRY(resolver_init(&period->resolver, descriptors));
	period->threads.spaces = period->resolver.spaces;
	if (target->selection == SELECT_COMMAND)
		tracked_expect(&period->threads, target->ids.items[0]);

	/* Reading the address spaces takes a while, so a first cut does that before the clock
	 * starts. */
	TRY(take_cut(collector, CUT_PASSING, 0));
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
	resolver_free(&collector->period.resolver);
	cut_free(&collector->cut);
	free(collector);
}

uint64_t collector_start_ns(const struct collector *collector)
{
	return collector->period.start_ns;
}

struct collector_progress collector_progress(const struct collector *collector)
{
	const struct period *period = &collector->period;

	return (struct collector_progress){ period->threads.alive, period->kept_waits,
					    period->samples };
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

static void write_mark(struct collector *collector, const struct capture_losses *losses, bool final)
{
	const struct capture_losses *before = &collector->losses_before;
	struct recorder *recorder = period_recorder(&collector->period);
	const char *sampler = layout_name(capture_sampler(collector->capture)->layout);

	recorder_mark(
		recorder,
		(struct mark){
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
		});
}

void collector_begin(struct collector *collector, struct recorder *recorder)
{
	collector->period.resolver.recorder = recorder;
	write_mark(collector, &collector->losses_before, false);
}

void collector_read(struct collector *collector)
{
	capture_read(collector->capture, take_message, collector);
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
	resolver_take_names(&collector->period.resolver);
	write_mark(collector, &losses, false);
	return NULL;
}

struct error *collector_end(struct collector *collector, uint64_t when_ns)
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
	}
	resolver_await_names(&period->resolver);
	write_mark(collector, &losses, !error && !recorder_failure(period_recorder(period)));
	resolver_forget_recording(&period->resolver);
	collector->losses_before = losses;
	period->first = false;
	start_period_at_cut(collector);
	return error;
}
