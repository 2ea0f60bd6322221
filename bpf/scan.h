/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The task iterator: finds the targets, and reports each one's account at the cut. */
#pragma once

#include "bpf/objects.h"
#include "bpf/targets.h"

#define READ_ATTEMPTS 8

/* Only one thread of offcpu runs the iterator. */
static struct {
	struct status_record status;
	struct object_record object;
	struct stacks_record stacks;
	__u64 kernel_stack[KERNEL_STACK_MAX_FRAMES];
} report;
static struct object_search open_search;

static __always_inline void copy_account(struct thread *thread, struct task_struct *task)
{
	struct account *account = &report.status.account;

	if (thread->cut_ns == control.cut_ns) {
		*account = thread->at_cut;
		return;
	}
	*account = thread->account;
	if (account->state == STATE_INITIAL)
		account->state = thread->initial;

	/* A wake-up before the switch-out ended this wait only if the task is no longer asleep. */
	if (account->woken_ns <= account->since_ns)
		account->woken_ns = task->__state & ~TASK_WAKING ? 0 : account->since_ns;
}

static __always_inline void read_account(struct thread *thread, struct task_struct *task)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		__u32 sequence = ONCE(thread->sequence);

		memory_barrier();
		copy_account(thread, task);
		memory_barrier();
		if (sequence % 2 == 0 && sequence == ONCE(thread->sequence))
			return;
		/* Outlasts the other CPU's switch, even one that writes a record. */
		for (int pause = 0; pause < 32; pause++)
			bpf_ktime_get_ns();
	}
}

/* Returns the bytes added to the report. A sleeping task's registers and stacks stand still. */
static __always_inline __u64 add_stacks(struct thread *thread, struct task_struct *task, bool left)
{
	__u64 start_ns = report.status.account.since_ns;

	if (report.status.account.state == STATE_RUNNING ||
	    (start_ns >= control.stacks_before_ns && !left) ||
	    (start_ns == thread->stacks_given_ns && !control.repeat_stacks && !left))
		return 0;

	long bytes = bpf_get_task_stack(task, report.kernel_stack, sizeof(report.kernel_stack), 0);

	task_user_regs(&report.stacks.regs, task);
	find_object(&open_search, thread, task, report.status.account.state, start_ns);
	if (ONCE(thread->account.since_ns) != start_ns)
		return 0;
	report.stacks.head = thread->head;
	report.stacks.head.type = RECORD_STACKS;
	report.stacks.owner = thread->head.thread;
	report.stacks.wait_start_ns = start_ns;
	report.stacks.thread_pointer = task_thread_pointer(task);
	report.stacks.kernel_frames = bytes > 0 ? (__u64)bytes / 8 : 0;
	report.status.head.flags |= STATUS_STACKS | STATUS_OBJECT;
	report.status.stack_bytes = deep_stack_bytes(task, report.stacks.regs.value[USER_REG_SP]);
	report.object = open_search.object;
	return sizeof(report.object) + sizeof(report.stacks) + report.stacks.kernel_frames * 8ULL;
}

SEC("iter/task")
int scan_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task)
		return 0;
	if (!control.own_tgid)
		learn_namespace(bpf_get_current_task_btf());

	struct thread *thread = live_thread(task) ?: consider(task);

	if (!thread)
		return 0;

	/* A task that is on a CPU now may only just have got there, and its switch will say so. */
	if (thread->account.state == STATE_INITIAL && thread->initial == STATE_RUNNING)
		thread->initial = observed_state(task);
	if (thread->account.state == STATE_INITIAL && task_in_iowait(task))
		thread->account.flags = WAIT_IO;

	bool left = config.selection == SELECT_CGROUP && !task->exit_state && !task_in_cgroup(task);

	report.status.head = thread->head;
	report.status.head.type = RECORD_STATUS;
	report.status.head.flags = left ? STATUS_LEFT : 0;
	BPF_CORE_READ_INTO(&report.status.head.thread.comm, task, comm);
	report.status.program = task_in_execve(task) ? 0 : task_program(task);
	read_account(thread, task);

	__u64 bytes = sizeof(report.status) + add_stacks(thread, task, left);

	/* When the buffer is full the kernel runs this again for the same task. */
	barrier_var(bytes);
	if (bytes > sizeof(report) || bpf_seq_write(ctx->meta->seq, &report, bytes))
		return 0;
	if (report.status.head.flags & STATUS_STACKS)
		thread->stacks_given_ns = report.stacks.wait_start_ns;
	if (left)
		thread->live = false;
	return 0;
}
