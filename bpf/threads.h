/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The table of profiled threads, by the address of their task.
 *
 * It is not in task storage. Closing a task storage map while a task is destroyed can
 * hang a CPU in 7.3 before 7.3.6, and `kill -9` would leave offcpu no chance to empty it first.
 * A hash map can also take new entries under the run-queue lock, where no hook is ever skipped.
 * But its look-ups are slow, so a thread whose seat in an array is free goes there instead.
 */
#pragma once

#include "bpf/maps.h"

#define SEAT_BITS 11

/* In account.state until the thread first switches. */
#define STATE_INITIAL 0xff

/* What a runtime's walker remembers of a thread. */
struct walker_memo {
	__u64 address;
	__u64 searches;
	__u64 searched_ns;
};

/*
 * A waker on another CPU must take over each cache line that it writes to. So all that it always
 * writes is in the first 64 bytes, and it writes the rest only when that has changed.
 */
struct thread {
	__u8 live;
	__u8 named;
	__u8 armed;	   /* a launched command, which goes live at its exec */
	__u8 initial;	   /* only the iterator writes this, so it cannot undo a switch */
	__u32 sequence;	   /* odd while a switch is changing the account */
	__u64 first_waits; /* how many more a new process may keep on its own budget */
	__u64 waker_task;  /* an address only: the task may be gone */
	__u32 waker_tid;
	__u32 waker_flags;
	__u64 waker_threshold_ns; /* 0 if the wait is sure to be kept */
	struct account account;
	__u64 exec_id; /* the task's self_exec_id when the account began */
	__u64 cut_ns;  /* the cut that at_cut belongs to */
	__u64 queue;   /* the address of its cfs_rq when it became runnable */
	__u64 queue_throttled_ns;
	__u64 queue_was_throttled;
	__u64 waker_comm[COMM_BYTES / 8];
	struct record_head head;
	struct account at_cut;
	__u64 stacks_given_ns;
	__u64 futex_owner; /* as its wait began, if there is no resume hook to read it later */
	__u32 program;	   /* see task_program; 0 until it is needed */
	struct walker_memo memo;
} __attribute__((aligned(64)));

/* Mappable only so that its entries start on a cache line. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << SEAT_BITS);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct thread);
} seated SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

static struct seat {
	__u64 holder; /* the address of the task that has this entry of `seated`, or 0 */
	__u64 others; /* tasks in the hash map whose address gives the same seat */
} seats[1 << SEAT_BITS];
/* Too large for the BPF stack. Never written. */
static struct thread blank_thread;

static __always_inline __u32 seat_number(__u64 address)
{
	return address * 0x9e3779b97f4a7c15ULL >> (64 - SEAT_BITS);
}

/* The verifier allows no arithmetic on a pointer, but does on the distance between two. */
static __always_inline __u64 task_address(struct task_struct *task)
{
	__u64 address = (__u64)task;

	asm volatile("%0 -= %1" : "+r"(address) : "r"(seats));
	return address;
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	__u64 address = task_address(task);
	__u32 number = seat_number(address);
	struct seat *seat = &seats[number];

	if (seat->holder == address) {
		struct thread *thread = bpf_map_lookup_elem(&seated, &number);

		/* Or clang makes one call of the two, which the kernel cannot inline. */
		barrier_var(thread);
		return thread;
	}
	return seat->others ? bpf_map_lookup_elem(&threads, &address) : NULL;
}

static __always_inline struct thread *live_thread(struct task_struct *task)
{
	struct thread *thread = thread_find(task);

	return thread && thread->live ? thread : NULL;
}

/* Finds the task's entry, or adds a zeroed one. NULL if there is no room. */
static __always_inline struct thread *thread_insert(struct task_struct *task)
{
	struct thread *thread = thread_find(task);

	if (thread)
		return thread;

	__u64 address = task_address(task), holder = 1;
	__u32 number = seat_number(address);
	struct seat *seat = &seats[number];

	if (config.has_exchange)
		holder = __sync_val_compare_and_swap(&seat->holder, 0, address);
	if (!holder) {
		bpf_map_update_elem(&seated, &number, &blank_thread, BPF_EXIST);
	} else if (holder != address) {
		/* Counted first, so that the loser of a race finds the winner's entry. */
		atomic_add(&seat->others, 1);
		if (bpf_map_update_elem(&threads, &address, &blank_thread, BPF_NOEXIST))
			atomic_add(&seat->others, -1);
	}
	return thread_find(task);
}

static __always_inline void thread_remove(struct thread *thread, struct task_struct *task)
{
	__u64 address = task_address(task);
	struct seat *seat = &seats[seat_number(address)];

	/* The seat's next holder can be looked up before its entry has been zeroed. */
	thread->live = thread->armed = false;
	memory_barrier();
	if (seat->holder == address)
		ONCE(seat->holder) = 0;
	if (seat->others && !bpf_map_delete_elem(&threads, &address))
		atomic_add(&seat->others, -1);
}
