/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks that decide which tasks are profiled. */
#pragma once

#include "bpf/account.h"
#include "bpf/command.h"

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

static __always_inline struct thread *thread_create(struct task_struct *task, bool named)
{
	struct thread *thread = thread_insert(task);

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
		thread_begin(thread, task, STATE_INITIAL, false, bpf_ktime_get_ns());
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

		if (thread) {
			thread->exec_id = task->self_exec_id;
			thread->armed = true;
		}
		return NULL;
	}
	/* Each pass reaches at least one more generation. */
	if (is_wanted || (config.take_descendants && live_thread(task->real_parent)))
		return thread_adopt(task, true);
	if (config.selection == SELECT_PROCESSES && task->pid == task->tgid &&
	    live_thread(task->real_parent))
		count_up(skipped_children, 1);
	return NULL;
}

/*
 * Runs as the parent, also for the threads that io_uring makes. New kernels can preempt a program
 * on task_newtask, and skip it for other forks on that CPU meanwhile. Here interrupts are off.
 */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct thread *earlier = thread_find(task);
	bool named = false;

	/* The iterator got here first, or else a dead task at this address was never seen to go. */
	if (earlier && earlier->head.born_ns >= task->start_time)
		return 0;
	if (earlier)
		thread_remove(earlier, task);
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
		thread_begin(thread, task, STATE_RUNNABLE, false, bpf_ktime_get_ns());
		emit_birth(ctx, thread, 0, current);
	}
	return 0;
}

/* An exec ends one account and starts another, so that each program's time keeps its own name. */
static __always_inline void thread_exec(void *ctx, struct thread *thread, struct task_struct *task,
					__u32 scratch)
{
	if (thread->live) {
		/* If this hook is preempted, no switch may add to the account past its end. */
		ONCE(thread->live) = false;
		thread_end(ctx, thread, task, bpf_ktime_get_ns());
	} else if (thread->armed) {
		thread->armed = false;
		thread_begin(thread, task, STATE_RUNNING, false, bpf_ktime_get_ns());
	} else {
		return;
	}
	emit_exec(ctx, thread, task, scratch);
}

/* True from the end of an exec for which the kernel skipped on_exec, until thread_exec runs. */
static __always_inline bool exec_was_missed(const struct thread *thread, struct task_struct *task)
{
	return thread->exec_id != task->self_exec_id && !task_in_execve(task);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct thread *thread = thread_find(task);

	if (thread)
		thread_exec(ctx, thread, task, SCRATCH_EXEC);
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
			emit_birth(ctx, thread, LIFE_ADOPTED, NULL);
	}
	return 0;
}

/*
 * A service that restarts gets a new cgroup at the old path, and its parents may be new too. The
 * kernel holds the lock for moves while this runs, so no task can be inside yet.
 */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(on_cgroup_made, struct cgroup *cgroup)
{
	union cgroup_name name = { 0 };

	/* Each hierarchy of version 1 counts its own ids, and often has the same names. */
	if (BPF_CORE_READ(cgroup, root, hierarchy_id))
		return 0;
	bpf_probe_read_kernel_str(name.text, sizeof(name), BPF_CORE_READ(cgroup, kn, name));

	__u64 hash = cgroup_name_hash(&name);
	__u64 parent = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);

	for (int level = 0; level < CGROUP_LEVELS - 1; level++)
		if (control.cgroup_ids[level + 1] == parent && config.cgroup_names[level] == hash)
			control.cgroup_ids[level] = BPF_CORE_READ(cgroup, kn, id);
	return 0;
}
