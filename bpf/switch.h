/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks that run at every context switch. They take stacks only for waits that are kept. */
#pragma once

#include "bpf/objects.h"
#include "bpf/sampling.h"
#include "bpf/targets.h"
#include "bpf/weight.h"

/* One wait in this many updates the CPU's count of the targets' switches. */
#define SWITCH_COUNT_STEP 8

static __always_inline void describe_waker(struct wait_record *record, struct thread *thread)
{
	struct task_struct *waker = (void *)thread->waker_task;

	record->has_waker = true;
	record->head.flags |= thread->waker_flags;
	if ((__u32)BPF_CORE_READ(waker, pid) == thread->waker_tid)
		identify(&record->waker, waker);
	__builtin_memcpy(record->waker.comm, thread->waker_comm, COMM_BYTES);
}

/* The task that is leaving the CPU is still the current one, unless the switch went unseen. */
static __always_inline void describe_rival(struct wait_record *record, struct task_struct *task)
{
	struct task_struct *rival = bpf_get_current_task_btf();

	if (rival->pid && rival->pid != task->pid)
		identify(&record->rival, rival);
}

/* The slow half of a switch-in, for a wait that has won its draw at the lowest threshold. */
static __noinline void keep_wait(void *ctx, struct thread *thread, struct task_struct *task,
				 __u64 woken_ns, __u64 now_ns)
{
	struct cpu_state *cpu = this_cpu();
	__u64 start_ns = thread->account.since_ns, draw = draw_for(start_ns);
	__u32 state = thread_state(thread);
	bool has_waker = state != STATE_RUNNABLE && thread->waker_task && woken_ns != now_ns;
	bool reserved = config.adaptive && has_waker && !thread->waker_threshold_ns;

	if (!cpu)
		return;

	struct budget budget = budget_for(cpu, thread, now_ns - start_ns, now_ns);
	/* No lower than the waker's, or its stack would be missing from waits that are kept. */
	__u64 threshold_ns = threshold_now(budget.debt->waits_due_ns, budget.now_ns);

	if (has_waker && thread->waker_threshold_ns > threshold_ns)
		threshold_ns = thread->waker_threshold_ns;
	if (reserved || start_ns < control.keep_before_ns)
		threshold_ns = 0;
	if (!draw_won(draw, now_ns - start_ns, threshold_ns))
		return;

	bool drawn_blocked =
		woken_ns > start_ns && draw_won(draw, woken_ns - start_ns, threshold_ns);
	struct wait_record *record = &cpu->kept;

	*record = (struct wait_record){
		.start_ns = start_ns,
		.woken_ns = woken_ns,
		.end_ns = now_ns,
		.threshold_ns = threshold_ns,
		.throttled_ns = queue_throttled_ns(thread, now_ns - woken_ns),
		.state = state,
	};

	BPF_CORE_READ_INTO(&thread->head.thread.comm, task, comm);
	record->head = thread->head;
	record->head.type = RECORD_WAIT;
	record->head.flags = thread->account.flags | (drawn_blocked ? WAIT_DRAWN_BLOCKED : 0);
	record->head.flags |= state != STATE_RUNNABLE ? WAIT_HAS_OBJECT : 0;
	if (has_waker)
		describe_waker(record, thread);
	if (woken_ns < now_ns)
		describe_rival(record, task);
	if (!reserved)
		charge(&budget.debt->waits_due_ns, thread, budget.now_ns, COST_NS);
	if (thread->first_waits)
		thread->first_waits -= drawn_blocked;
	if (emit(ctx, record, sizeof(*record))) {
		cpu->resuming_start_ns = start_ns;
		cpu->resuming_state = state;
		cpu->resuming_reserved_ns = reserved ? woken_ns - start_ns : 0;
		return;
	}

	struct wait_weight lost =
		wait_weigh(woken_ns - start_ns, now_ns - woken_ns, threshold_ns, drawn_blocked);

	account_add(thread->account.lost_ns, state, lost.blocked_ns);
	thread->account.lost_ns[STATE_RUNNABLE] += lost.runnable_ns;
}

static __always_inline void switch_in(void *ctx, struct thread *thread, struct task_struct *task,
				      __u64 now_ns)
{
	struct account *account = &thread->account;
	__u32 state = thread_state(thread);
	__u64 start_ns = account->since_ns;

	/* Its switch-out came just before it became a target. */
	if (state == STATE_RUNNING) {
		count_up(missed_switches, account->state != STATE_INITIAL);
		state = thread->initial = STATE_SLEEPING;
		account->state = STATE_INITIAL;
	}
	if (now_ns < start_ns)
		now_ns = start_ns;
	if (!account->woken_ns && account->state != STATE_RUNNABLE &&
	    account->state != STATE_INITIAL)
		count_up(unseen_wakeups, 1);

	__u64 woken_ns = woken_at(account, state, now_ns), draw = draw_for(start_ns);

	account_open(thread, state, woken_ns, now_ns);
	account_add(account->ns, state, woken_ns - start_ns);
	account->ns[STATE_RUNNABLE] += now_ns - woken_ns;
	if (may_be_kept(start_ns, draw, now_ns - start_ns))
		keep_wait(ctx, thread, task, woken_ns, now_ns);
	account->woken_ns = 0;
	account_close(thread, STATE_RUNNING, now_ns);

	if (control.count_switches && draw % SWITCH_COUNT_STEP == 0) {
		struct cpu_state *cpu = this_cpu();

		if (cpu)
			cpu->target_switches += SWITCH_COUNT_STEP;
	}
}

static __always_inline void switch_out(__u64 *ctx, struct thread *thread, struct task_struct *task,
				       bool preempted, __u64 now_ns)
{
	__u32 bits = switch_prev_state(ctx, task);

	if (thread->live && seems_off_cpu(thread))
		account_missed_switch_in(thread, now_ns);
	if (exec_was_missed(thread, task)) {
		/* A preempted on_exec may be using its own buffer. No resume hook is running. */
		thread_exec(ctx, thread, task, SCRATCH_RESUME);
		now_ns = bpf_ktime_get_ns();
	}
	if (!thread->live) {
		if (bits & TASK_DEAD)
			thread_remove(thread, task);
		return;
	}
	/* A pending signal cancels a sleep, and up to 6.15 only the task's own state shows it. */
	if (preempted || !bits || !task->__state) {
		account_leave_cpu(thread, STATE_RUNNABLE, WAIT_PREEMPTED, now_ns);
		queue_enter(thread, task);
	} else if (bits & TASK_DEAD) {
		BPF_CORE_READ_INTO(&thread->head.thread.comm, task, comm);
		thread_end(ctx, thread, NULL, now_ns);
		if (thread->named)
			count_up(named_alive, -1);
		thread_remove(thread, task);
	} else {
		account_leave_cpu(thread, blocked_state(task, bits),
				  task_in_iowait(task) ? WAIT_IO : 0, now_ns);
	}
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *leaving = thread_find(prev);
	struct thread *arriving = live_thread(next);
	struct cpu_state *cpu = this_cpu();

	if (cpu) {
		cpu->switches++;
		cpu->arriving_task = (__u64)next;
	}
	if (!leaving) {
		/* Keeps clang from testing both with one OR, which the verifier forbids on
		 * pointers. */
		barrier_var(arriving);
		if (!arriving)
			return 0;
	}

	__u64 now_ns = bpf_ktime_get_ns();

	if (leaving)
		switch_out(ctx, leaving, prev, preempted, now_ns);
	if (arriving)
		switch_in(ctx, arriving, next, now_ns);
	return 0;
}

/*
 * Stands in for a resume hook. It is attached after on_switch, so it runs after it. As part of
 * that program it would overflow the BPF stack, and take the verifier seconds.
 */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch_out, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct thread *thread = live_thread(prev);
	struct cpu_state *cpu = this_cpu();

	if (thread) {
		/* Most of these waits will not be kept, so they must not spend the CPU's budget. */
		emit_stacks(ctx, RECORD_STACKS, thread, thread->account.since_ns, thread,
			    config.stack_bytes, UNMETERED_STACK_BYTES);
		thread->futex_owner = read_futex_owner(as_number(prev), regs_address(prev));
	}
	if (!cpu || !cpu->resuming_start_ns)
		return 0;
	thread = live_thread(next);
	if (thread)
		emit_object(ctx, cpu, thread, next, false);
	cpu->resuming_start_ns = 0;
	return 0;
}

static __always_inline void note_waker_name(struct thread *thread, struct task_struct *waker)
{
	__u64 low = *(__u64 *)&waker->comm[0], high = *(__u64 *)&waker->comm[8];

	if ((low ^ thread->waker_comm[0]) | (high ^ thread->waker_comm[1])) {
		thread->waker_comm[0] = low;
		thread->waker_comm[1] = high;
	}
}

/*
 * Runs as the waker. It also marks the change from blocked to runnable, which spares every
 * wake-up on the machine a second hook on sched_wakeup.
 */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread *thread = live_thread(task);

	if (!thread)
		return 0;

	struct task_struct *waker = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	__u32 state = thread_state(thread);

	if (!cpu || state == STATE_RUNNABLE)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), start_ns = thread->account.since_ns;
	struct budget budget = budget_for(cpu, thread, now_ns - start_ns, now_ns);
	__u64 threshold_ns = threshold_now(budget.debt->wakers_due_ns, budget.now_ns);

	thread->account.woken_ns = now_ns;
	thread->waker_task = (__u64)waker;
	thread->waker_tid = waker->pid;
	thread->waker_flags = waker->pid ? waker_context(cpu, waker) : WAIT_WAKER_IRQ;
	thread->waker_threshold_ns = threshold_ns;
	note_waker_name(thread, waker);
	queue_enter(thread, task);

	/* A wake-up before the switch-out has no blocked time to explain. */
	if (state == STATE_RUNNING || now_ns < start_ns)
		return 0;
	if (reserve_take(now_ns - start_ns, threshold_ns, now_ns))
		thread->waker_threshold_ns = 0;
	else if (!draw_won(draw_for(start_ns), now_ns - start_ns, threshold_ns) &&
		 start_ns >= control.keep_before_ns)
		return 0;

	/* An interrupt has no user stack, and one outside the targets is not ours to read. */
	struct thread *owner = thread->waker_flags & WAIT_WAKER_IRQ ? NULL : live_thread(waker);
	bool cut = owner && burst_is_spent(cpu, (__u64)waker, now_ns);
	__u64 bytes = emit_stacks(ctx, RECORD_WAKER, thread, start_ns, owner,
				  cut ? BURST_STACK_BYTES : config.stack_bytes,
				  cut ? 0 : DEEP_STACK_MAX_BYTES);

	if (owner && !cut)
		cpu->burst_due_ns += bytes * BURST_NS_PER_BYTE;
	if (ONCE(thread->waker_threshold_ns))
		charge(&budget.debt->wakers_due_ns, thread, budget.now_ns,
		       COST_NS + cost_of_bytes(bytes));
	else
		reserve_charge_bytes(now_ns - start_ns, bytes);
	return 0;
}

/* Runs on the stack and in the address space of the thread that was just switched in. */
static __always_inline int resume(void *ctx, struct cpu_state *cpu)
{
	if (!cpu || !cpu->resuming_start_ns)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = live_thread(task);
	__u64 start_ns = cpu->resuming_start_ns;

	if (thread)
		emit_object(ctx, cpu, thread, task, true);
	cpu->resuming_start_ns = 0;
	if (thread) {
		__u64 bytes = emit_stacks(ctx, RECORD_STACKS, thread, start_ns, thread,
					  config.stack_bytes, DEEP_STACK_MAX_BYTES);

		__u64 end_ns = thread->account.since_ns;
		struct budget budget = budget_for(cpu, thread, end_ns - start_ns, end_ns);

		if (cpu->resuming_reserved_ns)
			reserve_charge_bytes(cpu->resuming_reserved_ns, bytes);
		else
			charge(&budget.debt->waits_due_ns, thread, budget.now_ns,
			       cost_of_bytes(bytes));
	}
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_resume(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	bool switched = ctx[0];

	if (!cpu)
		return 0;
	/* Some kernels run no BPF for certain tasks, so a switch away from one goes unseen. */
	if (switched && cpu->arriving_task != (__u64)task) {
		struct thread *thread = live_thread(task);

		if (thread && thread->account.state != STATE_RUNNING)
			switch_in(ctx, thread, task, bpf_ktime_get_ns());
	}
	cpu->arriving_task = 0;
	return resume(ctx, cpu);
}

SEC("kprobe")
int on_resume_kprobe(void *ctx)
{
	return resume(ctx, this_cpu());
}
