#include "collect/period.h"

static void write_command(struct period *period, struct tracked *thread)
{
	struct recorder *recorder = period_recorder(period);
	const char *text = thread->command ? thread->command->text : NULL;
	uint32_t string = text ? recorder_string(recorder, text) : EMPTY_STRING;

	if (string != thread->command_string)
		recorder_command(recorder, thread->id, string);
	thread->command_string = string;
}

uint32_t period_thread_id(struct period *period, struct tracked *thread)
{
	if (thread->id != NO_THREAD)
		return thread->id;

	struct thread entry = {
		.pid = thread->head.thread.pid,
		.tid = thread->head.thread.tid,
		.parent_pid = (uint32_t)thread->parent_pid,
		.identity = thread->head.origin,
		.start_ns = MAX(period_time(period, thread->head.born_ns), 0),
		.creator_tid = thread->creator_tid,
	};

	thread->id = recorder_thread(period_recorder(period), entry);
	thread->command_string = EMPTY_STRING;
	write_command(period, thread);
	return thread->id;
}

void period_update_commands(struct period *period)
{
	if (!period->threads.commands_changed)
		return;
	period->threads.commands_changed = false;
	hash_each(thread, period->threads.by_key)
		if (thread->id != NO_THREAD)
			write_command(period, thread);
}

uint32_t period_comm(struct period *period, const char comm[COMM_BYTES])
{
	return name_book_mention(&period->names, period_recorder(period), comm);
}

uint32_t period_alias(struct period *period, struct tracked *thread, const char comm[COMM_BYTES])
{
	return name_book_alias(&period->names, period_recorder(period),
			       period_thread_id(period, thread), &thread->naming, comm);
}

uint32_t period_wait_flags(const struct period *period, uint64_t start_ns, uint32_t record_flags)
{
	return (record_flags & WAIT_IO ? WAITED_FOR_IO : 0) |
	       (record_flags & WAIT_DRAWN_BLOCKED ? WAITED_DRAWN_BLOCKED : 0) |
	       (record_flags & WAIT_PREEMPTED ? WAITED_PREEMPTED : 0) |
	       (start_ns < period->start_ns && !period->first ? WAITED_EARLIER : 0);
}

/* When the open wait stopped being blocked, or `at_ns` if it had not by then. */
static uint64_t woken_by(const struct account *account, uint64_t at_ns)
{
	if (account->state == STATE_RUNNABLE)
		return account->since_ns;
	if (account->state == STATE_RUNNING || !account->woken_ns)
		return at_ns;
	return MIN(MAX(account->woken_ns, account->since_ns), at_ns);
}

static struct totals totals_at(const struct account *account, uint64_t at_ns)
{
	struct totals totals = { .at_ns = MAX(at_ns, account->since_ns), .waits = account->waits };
	uint64_t woken_ns = woken_by(account, totals.at_ns);

	for (int state = 0; state < STATE_COUNT; state++) {
		totals.ns[state] = account->ns[state];
		totals.lost_ns[state] = account->lost_ns[state];
	}
	totals.ns[account->state] += woken_ns - account->since_ns;
	totals.ns[STATE_RUNNABLE] += totals.at_ns - woken_ns;
	return totals;
}

void totals_update(struct tracked *thread, const struct account *account)
{
	/* An account can hold a wake-up from after the cut, which the last status left out. */
	if (memcmp(&thread->account, account, sizeof(*account)) != 0 || account->woken_ns)
		thread->unchanged = false;
	thread->account = *account;
	if (account->state >= STATE_COUNT)
		thread->account.state = STATE_RUNNING;
}

static void write_lost(struct period *period, struct tracked *thread, const struct totals *now)
{
	for (uint32_t state = 0; state < STATE_COUNT; state++) {
		struct sample lost = {
			.kind = SAMPLE_LOST,
			.thread = thread->id,
			.start_ns = MAX(period_time(period, thread->written.at_ns), 0),
			.end_ns = period_time(period, now->at_ns),
			.state = state,
			.amount =
				minus_or_zero(now->lost_ns[state], thread->written.lost_ns[state]),
		};

		if (lost.amount)
			draft_sample(period->draft, lost);
	}
}

static void add_open_wait(const struct period *period, const struct tracked *thread, uint64_t at_ns,
			  struct thread_status *status)
{
	const struct account *account = &thread->account;
	uint64_t start_ns = account->since_ns, woken_ns = woken_by(account, at_ns);
	struct wait_stack where = thread->open.start_ns == start_ns
					  ? thread->open
					  : (struct wait_stack){ .stack = EMPTY_STACK };

	if (account->state == STATE_RUNNING)
		return;
	if (woken_ns < at_ns)
		status->state = STATE_RUNNABLE;
	status->has_open_wait = thread->recorded_start_ns != start_ns;
	status->open_wait = (struct sample){
		.stack = where.stack,
		.start_ns = period_time(period, start_ns),
		.woken_ns = period_time(period, woken_ns),
		.end_ns = status->at_ns,
		.state = account->state,
		.flags = period_wait_flags(period, start_ns, account->flags) | where.flags |
			 WAITED_OPEN,
	};
}

void totals_write(struct period *period, struct tracked *thread, uint64_t at_ns, bool ended)
{
	if (thread->unchanged && !ended)
		return;

	struct totals now = totals_at(&thread->account, at_ns);
	struct thread_status status = {
		.name = comm_string(period_recorder(period), thread->head.thread.comm),
		.at_ns = period_time(period, now.at_ns),
		.ended = ended,
		.state = thread->account.state,
		.waits = now.waits - thread->base.waits,
	};

	for (int state = 0; state < STATE_COUNT; state++)
		status.ns[state] = minus_or_zero(now.ns[state], thread->base.ns[state]);
	add_open_wait(period, thread, now.at_ns, &status);
	naming_expect(&thread->naming, thread->head.thread.comm);
	status.open_wait.name = period_alias(period, thread, thread->naming.now);
	if (status.has_open_wait)
		waited_describe_open(period, thread, &status.open_wait);
	draft_status(period->draft, period_thread_id(period, thread), status);
	if (status.has_open_wait)
		waited_finish_open(period, thread);
	write_lost(period, thread, &now);
	thread->written = now;
	thread->unchanged = true;
}

void totals_restart(struct tracked *thread, uint64_t at_ns)
{
	thread->base = thread->written = totals_at(&thread->account, at_ns);
}
