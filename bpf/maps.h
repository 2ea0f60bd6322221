/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs' memory. User space sets the sizes that are missing here. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/control.h"

#define PAGE_BYTES 4096
#define SPILL_THREADS 8192
#define ONCE(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))
#define compiler_barrier() asm volatile("" ::: "memory")

/* In account.state until the thread first switches. */
#define STATE_INITIAL 0xff

/* In the task's own storage. The fields of the fast path come first. */
struct thread {
	__u8 live;
	__u8 named;
	__u8 armed;	   /* a launched command, which goes live at its exec */
	__u8 initial;	   /* only the iterator writes this, so it cannot undo a switch */
	__u32 sequence;	   /* odd while a switch is changing the account */
	__u64 first_waits; /* how many more a new process may keep on its own budget */
	__u64 cut_ns;	   /* the cut that at_cut belongs to */
	__u64 waker_task;  /* an address only: the task may be gone */
	__u32 waker_tid;
	__u32 waker_flags;
	__u64 waker_comm[COMM_BYTES / 8];
	__u64 waker_threshold_ns;
	__u64 queue; /* the address of its cfs_rq when it became runnable */
	__u64 queue_throttled_ns;
	__u64 queue_was_throttled;
	struct account account;
	struct record_head head;
	struct account at_cut;
	__u64 stacks_given_ns;
};

struct scratch {
	struct stacks_record record;
	/* The last page is slack for the verifier, which bounds offset and length apart. */
	__u8 data[KERNEL_STACK_MAX_FRAMES * 8 + USER_STACK_MAX_BYTES + PAGE_BYTES];
};

const volatile struct tracer_config config;
struct tracer_control control;
struct tracer_counters counters;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} output SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

/* A per-CPU value is limited to 32 KiB, so this is a plain array indexed by CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} wanted SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, SPILL_THREADS);
	__uint(value_size, sizeof(struct exit_record));
} spill SEC(".maps");

#define count_up(counter, amount) ((void)__sync_fetch_and_add(&counters.counter, amount))

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpus, &zero);
}

static __always_inline struct thread *live_thread(struct task_struct *task)
{
	/* Most tasks that are not targets have no storage at all, which takes no call to see. */
	if (!task->bpf_storage)
		return NULL;

	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	return thread && thread->live ? thread : NULL;
}

static __always_inline bool emit(void *ctx, void *record, __u64 bytes)
{
	long error = bpf_perf_event_output(ctx, &output, BPF_F_CURRENT_CPU, record, bytes);

	if (!error)
		return true;
	if (error == -ENOSPC) {
		count_up(ring_full, 1);
	} else {
		count_up(ring_missing, 1);
		counters.ringless_cpu = bpf_get_smp_processor_id() + 1;
	}
	return false;
}
