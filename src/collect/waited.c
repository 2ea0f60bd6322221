#include "bpf/futex.h"
#include "collect/period.h"

static uint32_t flags_of(const struct object_record *found)
{
	bool has_room = found->kind != FOUND_NOTHING && found->kind != FOUND_FILE;

	return (found->head.flags & CALL_HAS_LIMIT ? WAITED_WITH_LIMIT : 0) |
	       (found->head.flags & CALL_WRITES && has_room ? WAITED_TO_WRITE : 0);
}

/* The thread of the waiter's process that has this tid in their own namespace, or NULL. */
static struct tracked *find_sibling(struct tracked_table *table, const struct record_head *waiter,
				    uint32_t inner_tid)
{
	/* Namespaces mostly number a process's threads in step. */
	struct tracked *likely =
		tracked_by_tid(table, (pid_t)(inner_tid + waiter->thread.tid - waiter->inner_tid));

	if (likely && likely->head.thread.pid == waiter->thread.pid &&
	    likely->head.inner_tid == inner_tid)
		return likely;
	if (waiter->thread.tid == waiter->inner_tid)
		return NULL;
	hash_each(thread, table->by_key)
		if (thread->head.thread.pid == waiter->thread.pid &&
		    thread->head.inner_tid == inner_tid)
			return thread;
	return NULL;
}

/* The process of the thread that ended the wait. */
static struct party waking_party(struct period *period, const struct tracked *thread,
				 const struct sample *sample)
{
	/* One that woke it by exiting may be gone by the time of the wait's own record. */
	const struct thread_id *waker = thread->waker_start_ns == thread->wait.start_ns
						? &thread->waker_id
						: &thread->wait.waker;
	struct tracked *leader = tracked_by_tid(&period->threads, (pid_t)waker->pid);

	if (sample->waker.kind != WAKER_THREAD || !waker->pid ||
	    thread->found.head.flags & CALL_INTERRUPTED)
		return (struct party){ 0 };
	return (struct party){ waker->pid, period_comm(period, leader && waker->tid != waker->pid
								       ? leader->head.thread.comm
								       : waker->comm) };
}

static uint32_t object_of(struct period *period, const struct object_record *found,
			  struct party other)
{
	if (found->kind == FOUND_CHILD && found->child.pid)
		other = (struct party){ found->child.pid, period_comm(period, found->child.comm) };
	return objects_get(draft_objects(period->draft), period->capture, found, other);
}

void waited_describe(struct period *period, struct tracked *thread, struct sample *sample)
{
	const struct object_record *found = &thread->found;
	struct party waker = { 0 };

	if (found->wait_start_ns != thread->wait.start_ns)
		return;
	if (objects_is_party(found) || found->head.flags & CALL_LOCKS_FILE)
		waker = waking_party(period, thread, sample);
	sample->object = object_of(period, found, waker);
	sample->flags |= flags_of(found);
	if (sample->flags & WAITED_WITH_LIMIT && thread->waker_start_ns == found->wait_start_ns &&
	    thread->waker_is_timeout)
		sample->flags |= WAITED_TIMED_OUT;
	if (found->head.flags & CALL_LOCKS_FILE)
		sample->holder = (struct holder){ waker.pid, waker.name };

	/* After an unlock the owner is nobody, or a newcomer who had no part in the wait. */
	if (found->kind != FOUND_FUTEX || !found->futex.owner ||
	    !(found->head.flags & CALL_INTERRUPTED || sample->flags & WAITED_TIMED_OUT))
		return;

	struct tracked *owner = find_sibling(&period->threads, &found->head, found->futex.owner);

	if (owner)
		sample->holder = (struct holder){ owner->head.thread.tid,
						  period_comm(period, owner->head.thread.comm) };
}

void waited_finish(struct period *period, const struct tracked *thread)
{
	const struct object_record *found = &thread->found;

	if (found->wait_start_ns == thread->wait.start_ns && found->head.flags & CALL_LOCKS_FILE &&
	    found->head.flags & CALL_INTERRUPTED)
		draft_ask_for_holder(period->draft, found);
}

void waited_describe_open(struct period *period, const struct tracked *thread, struct sample *wait)
{
	if (thread->found_open.wait_start_ns != thread->account.since_ns)
		return;
	wait->object = object_of(period, &thread->found_open, (struct party){ 0 });
	wait->flags |= flags_of(&thread->found_open);
}

void waited_finish_open(struct period *period, const struct tracked *thread)
{
	const struct object_record *found = &thread->found_open;

	if (found->wait_start_ns == thread->account.since_ns &&
	    (found->head.flags & CALL_LOCKS_FILE ||
	     (found->kind == FOUND_FUTEX && futex_may_have_owner(&found->futex.call))))
		draft_ask_for_holder(period->draft, found);
}

void waited_check_holder(struct period *period, struct party_answer *answer)
{
	struct tracked *owner =
		answer->id || !answer->inner_tid
			? NULL
			: find_sibling(&period->threads, &answer->waiter, answer->inner_tid);

	if (!owner)
		return;
	answer->id = (pid_t)owner->head.thread.tid;
	memcpy(answer->name, owner->head.thread.comm, COMM_BYTES - 1);
}
