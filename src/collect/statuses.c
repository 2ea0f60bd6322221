/* Writes the threads' statuses as of a cut, and makes the mark that follows them. */
#include "collect/collector_state.h"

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

struct mark statuses_make_mark(struct collector *collector, const struct capture_losses *losses,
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

static void end_thread(struct period *period, struct tracked *thread, uint64_t at_ns)
{
	samples_give_up_waiting(period, thread);
	if (thread->account.since_ns)
		totals_write(period, thread, at_ns, true);
	tracked_end(&period->threads, thread, false);
}

void statuses_write(struct collector *collector, const struct capture_losses *losses)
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
