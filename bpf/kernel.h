/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the kernel's structures. All differences between kernels and CPUs are here. */
#pragma once

#include "bpf/threads.h"
#include "vmlinux/objects.h"

#define SERVING_SOFTIRQ 0x100
#define CGROUP_MAX_DEPTH 64

/* sched_switch has had this argument since 5.18. Before that, reading it fails verification. */
static __always_inline __u32 switch_prev_state(__u64 *ctx, struct task_struct *prev)
{
	if (config.has_prev_state)
		return (__u32)ONCE(ctx[3]);
	return prev->__state;
}

/* on_cpu was an int, and is a byte in newer kernels. */
static __always_inline bool task_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline bool task_in_iowait(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, in_iowait);
}

static __always_inline bool task_in_execve(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, in_execve);
}

/* Tests bits, since kernels differ in the flags that they add. `bits` is not 0. */
static __always_inline __u32 blocked_state(struct task_struct *task, __u32 bits)
{
	/* Only `frozen` tells the cgroup v2 freezer's sleep apart. vfork's wait sets it too. */
	if (bits & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ||
	    (bits & TASK_INTERRUPTIBLE && BPF_CORE_READ_BITFIELD(task, frozen)))
		return STATE_STOPPED;
	/* An idle kernel thread is uninterruptible with NOLOAD, and waits for nothing but work. */
	if (bits & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(bits & TASK_NOLOAD))
		return STATE_UNINTERRUPTIBLE;
	return STATE_SLEEPING;
}

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The task's number in its own pid namespace. */
static __always_inline __u32 inner_number(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(upid, nr);
}

/* The task's number in offcpu's pid namespace, or 0. A reaped task has none. */
static __always_inline __u32 task_number(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 level = control.pid_level;

	if (!pid || BPF_CORE_READ(pid, level) < level)
		return 0;

	struct upid *upid = upid_at(pid, level);

	return (__u64)BPF_CORE_READ(upid, ns) == control.pid_namespace ? BPF_CORE_READ(upid, nr)
								       : 0;
}

static __always_inline __u32 process_number(struct task_struct *task)
{
	return task_number(BPF_CORE_READ(task, group_leader));
}

static __always_inline void learn_namespace(struct task_struct *self)
{
	struct pid *pid = BPF_CORE_READ(self, thread_pid);
	__u64 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	control.own_tgid = self->tgid;
	control.pid_level = level;
	control.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
}

/* A number for the task's executable, the same in every mount namespace. 0 if it has none. */
static __always_inline __u32 task_program(struct task_struct *task)
{
	struct inode *inode = task->mm->exe_file->f_inode;
	__u64 number = inode->i_ino;
	__u64 place = (__u64)inode->i_sb->s_dev << 32 | inode->i_generation;

	return number ? (__u32)managed_mix(managed_mix(0, number), place) | 1 : 0;
}

/*
 * Newer kernels take a sample's time before they run its program, so that what the program writes
 * would sort after the sample. 0 if the time has yet to be taken.
 */
static __always_inline __u64 time_before_sample(void *ctx)
{
	/* The verifier allows no offset from a context, so its address goes through memory. */
	struct bpf_perf_event_data_kern *kernel;

	bpf_probe_read_kernel(&kernel, sizeof(ctx), &ctx);

	if (!bpf_core_field_exists(struct perf_sample_data, sample_flags))
		return 0;

	struct perf_sample_data *data = BPF_CORE_READ(kernel, data);

	return BPF_CORE_READ(data, sample_flags) & PERF_SAMPLE_TIME ? BPF_CORE_READ(data, time) - 1
								    : 0;
}

/* Walks the parents, since the cgroup's list of ancestors changed form in 6.1. */
static __noinline bool task_in_cgroup(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int depth = 0; cgroup && depth < CGROUP_MAX_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == control.cgroup_ids[0])
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* A run queue's total time under a cgroup's CPU limit: by the wall clock since 6.5. */
#define QUEUE_THROTTLED_NS(queue, read)                              \
	(bpf_core_field_exists((queue)->throttled_clock_self_time)   \
		 ? read(queue, throttled_clock_self_time)            \
	 : bpf_core_field_exists((queue)->throttled_clock_pelt_time) \
		 ? read(queue, throttled_clock_pelt_time)            \
	 : bpf_core_field_exists((queue)->throttled_clock_task_time) \
		 ? read(queue, throttled_clock_task_time)            \
		 : 0)
#define READ_DIRECT(pointer, field) ((pointer)->field)

/* Notes where a thread that becomes runnable is queued. */
static __always_inline void queue_enter(struct thread *thread, struct task_struct *task)
{
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return;

	struct cfs_rq *queue = task->se.cfs_rq;
	__u64 throttled_ns = QUEUE_THROTTLED_NS(queue, READ_DIRECT), count = queue->throttle_count;

	if (thread->queue == (__u64)queue && thread->queue_throttled_ns == throttled_ns &&
	    thread->queue_was_throttled == count)
		return;
	thread->queue = (__u64)queue;
	thread->queue_throttled_ns = throttled_ns;
	thread->queue_was_throttled = count;
}

/* How much of a runnable spell, which ends now, a CPU limit caused. */
static __always_inline __u64 queue_throttled_ns(struct thread *thread, __u64 runnable_ns)
{
	struct cfs_rq *queue = (void *)thread->queue;

	if (!bpf_core_field_exists(struct cfs_rq, throttle_count) || !queue)
		return 0;

	__s64 ns = QUEUE_THROTTLED_NS(queue, BPF_CORE_READ) - thread->queue_throttled_ns;

	/* The total grows only when a throttle ends, and the thread may have left for another CPU.
	 */
	if (ns <= 0)
		return thread->queue_was_throttled ? runnable_ns : 0;
	return (__u64)ns < runnable_ns ? (__u64)ns : runnable_ns;
}

static __always_inline __u32 interrupt_flags(__u32 preempt_count)
{
	return preempt_count & (config.hardirq_mask | SERVING_SOFTIRQ) ? WAIT_WAKER_IRQ : 0;
}

#ifdef OFFCPU_X86

/*
 * A helper's call is a large part of a wake-up's cost. From 6.17 the verifier lets a `void *` that
 * comes from a kernel structure be moved anywhere, and guards the load against faults.
 */
static __always_inline __u32 read_preempt_count(struct cpu_state *cpu, struct task_struct *current)
{
	__u32 count;

	if (bpf_core_enum_value_exists(enum bpf_features, BPF_FEAT_RDONLY_CAST_TO_VOID)) {
		void *start = current->stack;

		/* Only a copy through a map makes a number of it. */
		ONCE(cpu->plain_address) = (__u64)start;
		return *(__u32 *)(start + (cpu->preempt_count_address - ONCE(cpu->plain_address)));
	}
	bpf_probe_read_kernel(&count, sizeof(count), (void *)cpu->preempt_count_address);
	return count;
}

/*
 * preempt_count is a per-CPU variable that the verifier can find only with KALLSYMS_ALL. The run
 * queue is one too, the running task points to it, and BTF gives the distance between the two.
 * current_task, found the same way, proves the arithmetic.
 */
static __always_inline __u32 waker_context(struct cpu_state *cpu, struct task_struct *current)
{
	if (!bpf_core_field_exists(struct cfs_rq, rq) || !config.preempt_count_offset)
		return WAIT_WAKER_UNSURE;
	if (!cpu->preempt_count_address) {
		__u64 queue = (__u64)BPF_CORE_READ(current, se.cfs_rq, rq), found = 0;

		bpf_probe_read_kernel(&found, sizeof(found),
				      (void *)(queue + config.current_task_offset));
		if (found != bpf_get_current_task())
			return WAIT_WAKER_UNSURE;
		cpu->preempt_count_address = queue + config.preempt_count_offset;
	}
	return interrupt_flags(read_preempt_count(cpu, current));
}

static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

#define USER32_CS 0x23

static __always_inline void convert_regs(struct user_regs *regs, const struct saved_regs *saved)
{
	__u64 *to = regs->value;

	regs->abi = (saved->cs & 0xffff) == USER32_CS ? USER_ABI_32 : USER_ABI_64;
	*to++ = saved->ax, *to++ = saved->dx, *to++ = saved->cx, *to++ = saved->bx;
	*to++ = saved->si, *to++ = saved->di, *to++ = saved->bp, *to++ = saved->sp;
	*to++ = saved->r8, *to++ = saved->r9, *to++ = saved->r10, *to++ = saved->r11;
	*to++ = saved->r12, *to++ = saved->r13, *to++ = saved->r14, *to++ = saved->r15;
	*to = saved->ip;
}

static __always_inline void read_regs(struct user_regs *regs, struct task_struct *task)
{
	struct saved_regs saved;

	bpf_probe_read_kernel(&saved, sizeof(saved), (void *)bpf_task_pt_regs(task));
	convert_regs(regs, &saved);
}

#else

static __always_inline __u32 waker_context(struct cpu_state *cpu, struct task_struct *current)
{
	return interrupt_flags((__u32)current->thread_info.preempt_count);
}

static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

#define PSR_MODE32 0x10

static __always_inline void read_regs(struct user_regs *regs, struct task_struct *task)
{
	struct saved_regs *saved = (void *)bpf_task_pt_regs(task);
	__u64 pstate;

	bpf_probe_read_kernel(regs->value, sizeof(regs->value), saved);
	bpf_probe_read_kernel(&pstate, sizeof(pstate), &saved->pstate);
	regs->abi = pstate & PSR_MODE32 ? USER_ABI_32 : USER_ABI_64;
}

#endif

static __always_inline void task_user_regs(struct user_regs *regs, struct task_struct *task)
{
	regs->known = USER_REGS_ALL;
	regs->abi = USER_ABI_NONE;
	if (task->flags & PF_KTHREAD || !task->mm)
		return;
	read_regs(regs, task);
	/* io_uring's workers have an address space but never enter it. */
	if (!regs->value[USER_REG_PC])
		regs->abi = USER_ABI_NONE;
}

/* A function of its own, so that its large stack frame is not added to those of other calls. */
__noinline int current_user_regs(struct user_regs *regs)
{
	if (regs)
		task_user_regs(regs, bpf_get_current_task_btf());
	return 0;
}

/* A thread's stack ends below its TLS block, and the main thread's where the kernel began it. */
static __always_inline __u64 user_stack_room(struct task_struct *task, __u64 sp, __u64 room)
{
	__u64 to_tls = task_thread_pointer(task) - sp;
	__u64 to_start = task->mm->start_stack + 64 - sp;

	if (to_tls < room)
		room = to_tls;
	return to_start < room ? to_start : room;
}

/*
 * How much of a stack is in use, if that is known and within the limit for deep stacks; or else 0.
 * Only a threads library puts the TLS block on the stack, and it asks to hear of the thread's exit.
 * Go's block and a main thread's may lie a little above a goroutine's stack or a fiber's by chance.
 */
static __always_inline __u64 deep_stack_bytes(struct task_struct *task, __u64 sp)
{
	__u64 bytes = task->mm->start_stack + 64 - sp;

	if (bytes > control.deep_stack_bytes && task->clear_child_tid && task->pid != task->tgid)
		bytes = task_thread_pointer(task) - sp;
	return bytes > control.deep_stack_bytes ? 0 : bytes;
}
