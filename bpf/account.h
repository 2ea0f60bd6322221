/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A thread's exact totals, from its birth to its end. */
#pragma once

#include "bpf/sampling.h"
#include "bpf/stacks.h"

/* A wake-up this long before a switch-out belonged to an earlier wait, which never slept. */
#define EARLY_WAKE_NS 1000000
#define PID_BITS 22

static __always_inline __u32 thread_state(struct thread *thread)
{
	__u32 state = thread->account.state;

	return state == STATE_INITIAL ? thread->initial : state;
}

/*
 * When a wait that is over by `now_ns` stopped being blocked. sched_waking takes no run-queue
 * lock, so it can precede the switch-out; if no other followed, that was the one.
 */
static __always_inline __u64 woken_at(const struct account *account, __u32 state, __u64 now_ns)
{
	__u64 woken_ns = ONCE(account->woken_ns);

	if (state == STATE_RUNNABLE)
		return account->since_ns;
	if (woken_ns > account->since_ns)
		return woken_ns < now_ns ? woken_ns : now_ns;
	return woken_ns + EARLY_WAKE_NS > account->since_ns ? account->since_ns : now_ns;
}

/* Opens a change to the account, first saving it if a cut has passed since the last one. */
static __always_inline void account_open(struct thread *thread, __u32 state, __u64 woken_ns,
					 __u64 now_ns)
{
	__u64 cut_ns = ONCE(control.cut_ns);

	ONCE(thread->sequence) = thread->sequence + 1;
	memory_barrier();
	if (cut_ns != thread->cut_ns && now_ns >= cut_ns) {
		thread->at_cut = thread->account;
		thread->at_cut.state = state;
		thread->at_cut.woken_ns = woken_ns;
		thread->cut_ns = cut_ns;
	}
}

static __always_inline void account_close(struct thread *thread, __u32 state, __u64 now_ns)
{
	thread->account.since_ns = now_ns;
	thread->account.state = state;
	memory_barrier();
	ONCE(thread->sequence) = thread->sequence + 1;
}

static __always_inline void account_add(__u64 ns[STATE_COUNT], __u64 state, __u64 amount_ns)
{
	barrier_var(state);
	if (state < STATE_COUNT)
		ns[state] += amount_ns;
}

/* Counts the time since the last switch as running. */
static __always_inline void account_leave_cpu(struct thread *thread, __u32 state, __u32 flags,
					      __u64 now_ns)
{
	struct account *account = &thread->account;

	account_open(thread, STATE_RUNNING, 0, now_ns);
	if (now_ns > account->since_ns)
		account->ns[STATE_RUNNING] += now_ns - account->since_ns;
	account->waits += state != STATE_RUNNING;
	account->flags = flags;
	account_close(thread, state, now_ns);
}

static __always_inline bool seems_off_cpu(const struct thread *thread)
{
	return thread->account.state != STATE_RUNNING && thread->account.state != STATE_INITIAL;
}

/* Ends a wait whose switch-in went unseen at its wake-up, so that it does not count as running. */
static __noinline void account_missed_switch_in(struct thread *thread, __u64 now_ns)
{
	struct account *account = &thread->account;
	__u32 state = account->state;
	__u64 end_ns = woken_at(account, state, now_ns);

	count_up(missed_switches, 1);
	account_open(thread, state, end_ns, end_ns);
	account_add(account->ns, state, end_ns - account->since_ns);
	account->woken_ns = 0;
	account_close(thread, STATE_RUNNING, end_ns);
}

static __always_inline void thread_begin(struct thread *thread, struct task_struct *task,
					 __u32 state, bool after_exec, __u64 now_ns)
{
	thread->account = (struct account){
		.since_ns = now_ns,
		.state = state,
		.waits = state == STATE_RUNNABLE,
	};
	thread->first_waits = state != STATE_INITIAL && task->pid == task->tgid ? FIRST_WAITS : 0;
	thread->exec_id = task->self_exec_id;
	thread->cut_ns = 0;
	thread->queue = 0;
	thread->waker_task = 0;
	thread->program = 0;
	thread->memo = (struct walker_memo){ 0 };
	thread->head.born_ns = now_ns;
	thread->head.thread.key = now_ns << PID_BITS | task->pid;
	if (!after_exec)
		thread->head.origin = task->start_time << PID_BITS | task->pid;
	identify(&thread->head.thread, task);
	thread->head.inner_tid = inner_number(task);
	memory_barrier();
	ONCE(thread->live) = true;
}

static __always_inline void emit_birth(void *ctx, struct thread *thread, __u32 flags,
				       struct task_struct *creator)
{
	struct birth_record record = { .head = thread->head };

	if (creator) {
		record.parent_pid = process_number(creator);
		record.creator_tid = task_number(creator);
	}
	record.head.type = RECORD_BIRTH;
	record.head.flags = flags;
	emit(ctx, &record, sizeof(record));
}

/*
 * The last account must not be lost: it goes to the ring, or the spill queue, or one bucket.
 * After an exec, `successor` is the task, and its next account begins at the same instant.
 */
static __noinline void thread_end(void *ctx, struct thread *thread, struct task_struct *successor,
				  __u64 now_ns)
{
	struct exit_record record;

	account_leave_cpu(thread, STATE_RUNNING, 0, now_ns);
	record.head = thread->head;
	record.head.type = RECORD_EXIT;
	record.head.flags = successor ? LIFE_EXEC : 0;
	record.last = thread->account;
	record.cut_ns = thread->cut_ns;
	record.at_cut = thread->at_cut;
	ONCE(thread->live) = false;
	/* Before the record goes out: that can wake offcpu, which may then preempt the task. */
	if (successor)
		thread_begin(thread, successor, STATE_RUNNING, true, now_ns);
	if (emit(ctx, &record, sizeof(record)) || !bpf_map_push_elem(&spill, &record, 0))
		return;

	/* User space has the time up to the last cut. */
	count_up(overflow_threads, 1);
	for (int state = 0; state < STATE_COUNT; state++) {
		__u64 ns = record.last.ns[state];

		if (record.cut_ns > record.head.born_ns) {
			__u64 known_ns = record.at_cut.ns[state];

			if (record.at_cut.state == (__u32)state)
				known_ns += record.cut_ns - record.at_cut.since_ns;
			ns = ns > known_ns ? ns - known_ns : 0;
		}
		count_up(overflow_ns[state], ns);
	}
}
