#include <linux/futex.h>

#include "collect/period.h"

#define MUTEX_CONTENDED 2

static struct waker thread_waker(struct period *period, struct tracked *profiled,
				 const struct thread_id *id)
{
	if (profiled && (!profiled->ended || profiled->id != NO_THREAD))
		return (struct waker){ .kind = WAKER_THREAD,
				       .thread = period_thread_id(period, profiled),
				       .name = period_alias(period, profiled, id->comm) };
	return (struct waker){ WAKER_THREAD, NO_THREAD, period_comm(period, id->comm),
			       EMPTY_STACK };
}

void samples_take_waker(struct period *period, const struct stacks_record *stacks, uint64_t time_ns)
{
	struct tracked *thread = tracked_by_key(&period->threads, stacks->head.thread.key);
	struct waker waker = { .kind = WAKER_INTERRUPT, .thread = NO_THREAD };

	if (!thread || !period->draft)
		return;
	if (stacks->head.flags & (WAIT_WAKER_IRQ | WAIT_WAKER_UNSURE))
		waker.stack =
			resolver_interrupt_stack(period_resolver(period), &RAW_STACKS_OF(stacks));
	if (!waker.stack && !(stacks->head.flags & WAIT_WAKER_IRQ)) {
		waker = thread_waker(period, tracked_by_key(&period->threads, stacks->owner.key),
				     &stacks->owner);
		waker.stack =
			draft_stack(period->draft, &thread->waker_slot, (pid_t)stacks->owner.pid,
				    time_ns, &RAW_STACKS_OF(stacks));
	}
	thread->waker = waker;
	thread->waker_id = stacks->owner;
	thread->waker_is_timeout =
		waker.kind == WAKER_INTERRUPT &&
		resolver_is_timeout(period_resolver(period), &RAW_STACKS_OF(stacks));
	thread->waker_start_ns = stacks->wait_start_ns;
}

static struct waker waker_of(struct period *period, const struct tracked *thread)
{
	const struct wait_record *wait = &thread->wait;

	if (wait->has_waker && thread->waker_start_ns == wait->start_ns)
		return thread->waker;
	/* Without a stack to show that it was no interrupt, the thread must not be blamed. */
	if (!wait->has_waker || wait->head.flags & WAIT_WAKER_UNSURE)
		return (struct waker){ .kind = WAKER_NONE };
	if (wait->head.flags & WAIT_WAKER_IRQ)
		return (struct waker){ .kind = WAKER_INTERRUPT };
	return thread_waker(period, tracked_by_tid(&period->threads, (pid_t)wait->waker.tid),
			    &wait->waker);
}

static uint32_t rival_of(struct period *period, const struct wait_record *wait)
{
	if (!wait->rival.pid && !wait->rival.comm[0])
		return NO_OBJECT;
	return objects_get_task(
		draft_objects(period->draft),
		(struct party){ wait->rival.pid, period_comm(period, wait->rival.comm) });
}

static void record_wait(struct period *period, struct tracked *thread, struct wait_stack where)
{
	const struct wait_record *wait = &thread->wait;
	struct sample sample = {
		.kind = SAMPLE_WAIT,
		.thread = period_thread_id(period, thread),
		.name = period_alias(period, thread, wait->head.thread.comm),
		.stack = where.stack,
		.start_ns = period_time(period, wait->start_ns),
		.woken_ns = period_time(period, wait->woken_ns),
		.end_ns = period_time(period, wait->end_ns),
		.state = wait->state,
		.flags = period_wait_flags(period, wait->start_ns, wait->head.flags) | where.flags,
		.threshold_ns = wait->threshold_ns,
		.throttled_ns = wait->throttled_ns,
	};

	sample.waker = waker_of(period, thread);
	sample.rival = rival_of(period, wait);
	waited_describe(period, thread, &sample);
	draft_sample(period->draft, sample);
	waited_finish(period, thread);
	thread->awaiting_stacks = false;
	thread->recorded_start_ns = wait->start_ns;
	thread->unchanged = false;
	period->kept_waits++;
}

static struct wait_stack wait_stack_of(const struct stacks_record *stacks, uint32_t stack)
{
	const struct user_regs *regs = &stacks->regs;
	bool like_mutex = regs->abi == USER_ABI_64 &&
			  ((int)regs->value[USER_REG_ARG2] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
			  (int)regs->value[USER_REG_ARG3] == MUTEX_CONTENDED;

	return (struct wait_stack){ stacks->wait_start_ns, stack,
				    like_mutex ? WAITED_LIKE_MUTEX : 0 };
}

static struct wait_stack resolve(struct period *period, stack_slot *slot,
				 const struct stacks_record *stacks, uint64_t time_ns)
{
	return wait_stack_of(stacks, draft_stack(period->draft, slot, (pid_t)stacks->owner.pid,
						 time_ns, &RAW_STACKS_OF(stacks)));
}

static const struct stacks_record *early_stacks(const struct tracked *thread, uint64_t start_ns)
{
	const struct stacks_record *stacks = (const void *)thread->early_stacks.items;

	return thread->early_stacks.count && stacks->wait_start_ns == start_ns ? stacks : NULL;
}

void samples_give_up_waiting(struct period *period, struct tracked *thread)
{
	if (thread->awaiting_stacks)
		record_wait(period, thread,
			    (struct wait_stack){ .stack = resolver_marker_stack(
							 period_resolver(period), MARKER_LOST) });
}

static void record_with_early_stacks(struct period *period, struct tracked *thread)
{
	const struct wait_record *wait = &thread->wait;
	const struct stacks_record *stacks = early_stacks(thread, wait->start_ns);

	/* A new thread waits for a CPU before it has ever switched out. */
	if (stacks)
		record_wait(period, thread, resolve(period, &period->slot, stacks, wait->end_ns));
	else if (wait->start_ns == wait->head.born_ns)
		record_wait(period, thread, (struct wait_stack){ .stack = EMPTY_STACK });
	samples_give_up_waiting(period, thread);
}

void samples_take_wait(struct period *period, const struct wait_record *wait)
{
	struct tracked *thread = tracked_get(&period->threads, &wait->head);

	naming_take(&thread->naming, wait->head.thread.comm);
	naming_age(&thread->naming, wait->end_ns, minus_or_zero(wait->end_ns, wait->woken_ns));
	if (!period->draft || wait->end_ns <= period->start_ns || wait->state == STATE_RUNNING ||
	    wait->state >= STATE_COUNT || wait->start_ns == thread->recorded_start_ns)
		return;
	samples_give_up_waiting(period, thread);
	thread->wait = *wait;
	thread->awaiting_stacks = true;
	if (period->stacks_come_first && !(wait->head.flags & WAIT_HAS_OBJECT))
		record_with_early_stacks(period, thread);
}

void samples_take_object(struct period *period, const struct object_record *found)
{
	struct tracked *thread = tracked_by_key(&period->threads, found->head.thread.key);

	if (!thread || !thread->awaiting_stacks || thread->wait.start_ns != found->wait_start_ns)
		return;
	thread->found = *found;
	if (period->stacks_come_first)
		record_with_early_stacks(period, thread);
}

void samples_take_stacks(struct period *period, const struct stacks_record *stacks)
{
	struct tracked *thread = tracked_by_key(&period->threads, stacks->head.thread.key)
					 ?: tracked_get(&period->threads, &stacks->head);

	if (period->stacks_come_first) {
		thread->early_stacks.count = 0;
		buffer_add(&thread->early_stacks, stacks, stacks_record_bytes(stacks));
	} else if (thread->awaiting_stacks && thread->wait.start_ns == stacks->wait_start_ns) {
		record_wait(period, thread,
			    resolve(period, &period->slot, stacks, thread->wait.end_ns));
	}
}

void samples_take_open_stacks(struct period *period, struct tracked *thread,
			      const struct stacks_record *stacks, size_t stack_bytes)
{
	const struct stacks_record *whole = early_stacks(thread, stacks->wait_start_ns);

	if (whole)
		thread->open = resolve(period, &thread->open_slot, whole, stacks->wait_start_ns);
	else
		thread->open =
			wait_stack_of(stacks, draft_open_stack(period->draft, &thread->open_slot,
							       stacks, stack_bytes));
	thread->unchanged = false;
}

void samples_take_fetched(struct period *period, const struct stacks_record *stacks)
{
	struct tracked *thread = tracked_by_key(&period->threads, stacks->head.thread.key);

	/* A thread that has switched out since has sent newer stacks. */
	if (thread && !thread->ended && !thread->early_stacks.count)
		samples_take_stacks(period, stacks);
}

/* A thread can have two sets of events. Only the set that sampled it first counts. */
static bool is_duplicate(struct tracked *thread, const struct sample_message *sample)
{
	if (!thread->sample_owner || thread->sample_generation != sample->generation) {
		thread->sample_owner = sample->opened_for;
		thread->sample_generation = sample->generation;
	}
	return thread->sample_owner != sample->opened_for;
}

void samples_take_sampled(struct period *period, const struct stacks_record *stacks)
{
	struct tracked *thread = tracked_by_key(&period->threads, stacks->head.thread.key);

	if (!thread || thread->ended)
		return;
	thread->sampled.count = 0;
	buffer_add(&thread->sampled, stacks, stacks_record_bytes(stacks));
}

/* Either record can be lost, so a stack serves only a sample at the same place. */
static bool is_stack_of(const struct stacks_record *stacks, const struct user_regs *regs)
{
	return stacks->regs.abi != USER_ABI_64 ||
	       (stacks->regs.value[USER_REG_PC] == regs->value[USER_REG_PC] &&
		stacks->regs.value[USER_REG_SP] == regs->value[USER_REG_SP]);
}

static uint32_t event_stack(struct period *period, struct tracked *thread,
			    const struct sample_message *sample, uint64_t time_ns)
{
	const struct stacks_record *stacks = (const void *)thread->sampled.items;
	struct raw_stacks raw = raw_stacks_of_sample(sample), ahead = { 0 };

	if (thread->sampled.count && is_stack_of(stacks, &sample->regs))
		ahead = RAW_STACKS_OF(stacks);
	else if (sample->stack_went_ahead)
		return resolver_marker_stack(period_resolver(period), MARKER_LOST);
	raw.managed = ahead.managed;
	if (sample->stack_went_ahead) {
		raw.user = ahead.user;
		raw.user_bytes = ahead.user_bytes;
	}
	return draft_stack(period->draft, &period->slot, sample->pid, time_ns, &raw);
}

void samples_take_event(struct period *period, const struct sample_message *sample,
			uint64_t time_ns)
{
	struct tracked *thread = tracked_by_tid(&period->threads, sample->tid);

	if (!thread || thread->ended || !period->draft || time_ns < period->start_ns ||
	    is_duplicate(thread, sample))
		return;

	struct sample event = {
		.kind = SAMPLE_EVENT,
		.thread = period_thread_id(period, thread),
		.name = period_alias(period, thread, thread->naming.now),
		.start_ns = period_time(period, time_ns),
		.event = sample->selector,
		.amount = sample->period,
		.halvings = sample->halvings,
	};

	naming_age(&thread->naming, time_ns, 0);
	event.stack = event_stack(period, thread, sample, time_ns);
	vec_free(&thread->sampled);
	draft_sample(period->draft, event);
	period->samples++;
}
