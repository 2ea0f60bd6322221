#include "collect/period.h"

/* The main thread has the program's name, so another serves only if that one is not profiled. */
static void offer(struct period *period, struct tracked *thread)
{
	const struct thread_id *who = &thread->head.thread;
	struct task_owner *owner = draft_task_owner(period->draft, (pid_t)who->pid);

	if (thread->ended)
		return;
	if (who->tid == who->pid)
		*owner = (struct task_owner){ period_thread_id(period, thread),
					      period_time(period, thread->head.born_ns) };
	else if (owner->thread == NO_THREAD)
		owner->thread = period_thread_id(period, thread);
}

void period_adopt_tasks(struct period *period, pid_t pid)
{
	struct tracked *leader = tracked_by_tid(&period->threads, pid);

	if (!period->draft)
		return;
	if (leader)
		offer(period, leader);
	if (draft_task_owner(period->draft, pid)->thread != NO_THREAD)
		return;
	hash_each(thread, period->threads.by_key)
		if ((pid_t)thread->head.thread.pid == pid)
			offer(period, thread);
}

void period_end_tasks(struct period *period, uint64_t end_ns)
{
	hash_each(thread, period->threads.by_key)
		if (thread->id != NO_THREAD)
			offer(period, thread);
	draft_ask_for_tasks(period->draft, period->start_ns, end_ns, true);
}
