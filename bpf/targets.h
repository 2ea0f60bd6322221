/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks that decide which tasks are profiled. */
#pragma once

#include "bpf/account.h"

static __always_inline bool selects_by_place(void)
{
	return config.selection == SELECT_ALL || config.selection == SELECT_CGROUP;
}

static __always_inline bool in_selected_place(struct task_struct *task)
{
	if ((__u32)task->tgid == control.own_tgid || !control.own_tgid || !task_number(task))
		return false;
	return config.selection == SELECT_ALL || task_in_cgroup(task);
}

/* Never under a run-queue lock, where allocating could deadlock on older kernels. */
static __always_inline struct thread *thread_create(struct task_struct *task, bool named)
{
	struct thread *thread =
		bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread) {
		count_up(untracked, 1);
		return NULL;
	}
	thread->named = named;
	count_up(named_alive, named);
	return thread;
}

static __always_inline __u32 observed_state(struct task_struct *task)
{
	__u32 bits = task->__state;

	if (task_on_cpu(task))
		return STATE_RUNNING;
	return !bits || bits == TASK_WAKING ? STATE_RUNNABLE : blocked_state(task, bits);
}

static __always_inline struct thread *thread_adopt(struct task_struct *task, bool named)
{
	struct thread *thread = thread_create(task, named);

	if (thread) {
		thread->initial = observed_state(task);
		thread_begin(thread, task, STATE_INITIAL, false);
		count_up(adopted, 1);
	}
	return thread;
}

/* Takes on a task that existed before the recording, if it is a target. */
static __always_inline struct thread *consider(struct task_struct *task)
{
	if (task->exit_state || task->__state & (TASK_NEW | TASK_DEAD))
		return NULL;
	if (selects_by_place())
		return in_selected_place(task) ? thread_adopt(task, false) : NULL;
	if (!control.adopting || (__u32)task->tgid == control.own_tgid)
		return NULL;

	__u32 number =
		config.selection == SELECT_THREADS ? task_number(task) : process_number(task);
	bool is_wanted = bpf_map_lookup_elem(&wanted, &number);

	if (is_wanted && config.selection == SELECT_COMMAND) {
		struct thread *thread = thread_create(task, false);

		if (thread)
			thread->armed = true;
		return NULL;
	}
	/* Each pass reaches at least one more generation. */
	if (is_wanted || (config.take_descendants && live_thread(task->real_parent)))
		return thread_adopt(task, true);
	return NULL;
}

/* Unlike sched_process_fork, this also fires for the threads that io_uring makes. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	bool named = false;

	if (selects_by_place()) {
		if (!in_selected_place(task))
			return 0;
	} else {
		struct thread *parent = live_thread(current);
		bool sibling = task->tgid == current->tgid && config.selection != SELECT_THREADS;

		if (!parent || !(sibling || config.follow_children))
			return 0;
		named = sibling && parent->named;
	}

	struct thread *thread = thread_create(task, named);

	if (thread) {
		thread_begin(thread, task, STATE_RUNNABLE, false);
		emit_birth(ctx, thread, 0, process_number(current));
	}
	return 0;
}

/* An exec ends one account and starts another, so that each program's time keeps its own name. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	if (!thread || !(thread->live || thread->armed))
		return 0;

	bool was_live = thread->live;

	if (was_live)
		thread_end(ctx, thread, LIFE_EXEC, bpf_ktime_get_ns());
	thread->armed = false;
	thread_begin(thread, task, STATE_RUNNING, was_live);
	emit_birth(ctx, thread, LIFE_EXEC, 0);
	return 0;
}

/* Names one thread of a process that moves. User space sees the count and scans for the rest. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	bool was_inside = live_thread(task);

	if (was_inside == in_selected_place(task))
		return 0;
	count_up(cgroup_moves, 1);
	if (!was_inside) {
		struct thread *thread = consider(task);

		if (thread)
			emit_birth(ctx, thread, LIFE_ADOPTED, 0);
	}
	return 0;
}

/* On a CPU-wide sampling event: other tasks' samples never reach the ring. */
SEC("perf_event")
int filter_sample(void *ctx)
{
	return live_thread(bpf_get_current_task_btf()) != NULL;
}
