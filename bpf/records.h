/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs tell user space. Times are the kernel's CLOCK_MONOTONIC. */
#pragma once

#include "bpf/managed.h"
#include "bpf/state.h"

#define COMM_BYTES 16
#define COMMAND_MAX_BYTES 2048
#define KERNEL_STACK_MAX_FRAMES 127
/* A perf record holds less than 64 KiB in all. */
#define USER_STACK_MAX_BYTES (60 * 1024)
/* What one record takes by default. The rest of a deeper stack goes ahead of it, in parts. */
#define USER_STACK_INNER_BYTES (32 * 1024)
#define USER_STACK_MAX_PARTS 17
#define DEEP_STACK_MAX_BYTES (1024 * 1024)

enum record_type {
	RECORD_BIRTH = 1,
	RECORD_WAIT,
	RECORD_STACKS,
	RECORD_WAKER,
	RECORD_EXIT,
	RECORD_STATUS,
	RECORD_OBJECT, /* see object.h */
	RECORD_SAMPLED,
	RECORD_PIECES,
	RECORD_STACK_PART,
};

/*
 * A thread, from its birth or exec to its exit or next exec. The key is never used again, and the
 * pids are those of offcpu's namespace.
 */
struct thread_id {
	__u64 key;
	__u32 pid;
	__u32 tid;
	char comm[COMM_BYTES];
};

/* Starts every record, and is enough to make sense of it when all before it were lost. */
struct record_head {
	__u16 type;
	__u16 flags;
	__u32 inner_tid; /* as the thread's own namespace knows it */
	__u64 born_ns;
	__u64 origin; /* the same after an exec, and in every recording */
	struct thread_id thread;
};

/* BIRTH and EXIT flags. */
#define LIFE_EXEC 0x1
#define LIFE_ADOPTED 0x2 /* it existed before it became a target */
#define LIFE_COMMAND_CUT 0x4

/* After an exec the arguments follow, each with its NUL. */
struct birth_record {
	struct record_head head;
	__u32 parent_pid;
	__u32 creator_tid;
	__u32 command_bytes;
	__u32 program; /* after an exec: the key for the description of its executable */
};

/* WAIT flags. */
#define WAIT_IO 0x1	       /* in_iowait */
#define WAIT_DRAWN_BLOCKED 0x2 /* the blocked part alone won the draw */
#define WAIT_WAKER_IRQ 0x4     /* the waker is only the thread that was interrupted */
#define WAIT_WAKER_UNSURE 0x8  /* this kernel does not tell whether it was an interrupt */
#define WAIT_PREEMPTED 0x10
#define WAIT_HAS_OBJECT 0x100 /* an object_record follows */

/* Blocked from start to woken, then runnable until end. */
struct wait_record {
	struct record_head head;
	__u64 start_ns;
	__u64 woken_ns;
	__u64 end_ns;
	__u64 threshold_ns;
	__u64 throttled_ns;
	__u32 state;
	__u32 has_waker;
	struct thread_id waker; /* without a key; its pids are 0 outside the namespace */
	struct thread_id rival; /* likewise: who had the CPU just before. Zeros if it was idle */
};

/*
 * STACKS gives those of head.thread's wait that began at wait_start_ns, and WAKER those of the
 * thread that ended it. The kernel's addresses follow, leaf first, then any managed_stack, then
 * the user stack's bytes.
 *
 * SAMPLED precedes the on-CPU sample that has its registers, and has no kernel addresses. Its
 * wait_start_ns, if not 0, replaces the time at which the record was written.
 *
 * STACK_PART has only user bytes. The first part starts USER_STACK_INNER_BYTES above the stack
 * pointer, and each other one USER_STACK_MAX_BYTES above the one before.
 */
struct stacks_record {
	struct record_head head;
	__u64 wait_start_ns;
	__u32 kernel_frames;
	__u32 user_bytes;
	__u32 managed_bytes;
	__u16 slot;  /* the buffer that it was written from, which holds one stack at a time */
	__u16 parts; /* how many of this stack's came before */
	__u64 thread_pointer;
	struct thread_id owner;
	struct user_regs regs;
};

/* Precedes the first stack that has these functions. A series of managed_piece follows. */
struct pieces_record {
	struct record_head head;
	__u64 time_ns; /* if not 0, it replaces the time at which the record was written */
	__u64 bytes;
};

/* A thread's exact totals up to since_ns, and what it has been doing since. */
struct account {
	__u64 since_ns;
	__u64 woken_ns;
	__u32 state;
	__u32 flags; /* WAIT_IO, WAIT_PREEMPTED */
	__u64 waits; /* counted when they begin */
	__u64 ns[STATE_COUNT];
	__u64 lost_ns[STATE_COUNT]; /* the weight of kept waits that did not fit in the ring */
};

struct exit_record {
	struct record_head head;
	struct account last; /* since_ns is the time of the exit */
	__u64 cut_ns;	     /* the last cut that it lived to see */
	struct account at_cut;
};

/* STATUS flags. */
#define STATUS_STACKS 0x1 /* a stacks_record without user bytes follows */
#define STATUS_LEFT 0x2	  /* it is no longer a target */
#define STATUS_OBJECT 0x4 /* an object_record comes before the stacks */

/* From the task iterator: the account as it stood at the cut. */
struct status_record {
	struct record_head head;
	struct account account;
	__u32 program;	   /* as in a birth_record, or 0 */
	__u32 stack_bytes; /* with STATUS_STACKS: the depth of a stack that may be read whole, or 0
			    */
};

_Static_assert(sizeof(struct record_head) == 56, "no padding");
_Static_assert(sizeof(struct birth_record) == 72, "no padding");
_Static_assert(sizeof(struct wait_record) == 168, "no padding");
_Static_assert(sizeof(struct stacks_record) == 120 + sizeof(struct user_regs), "no padding");
_Static_assert(sizeof(struct account) == 112, "no padding");
_Static_assert(sizeof(struct exit_record) == 288, "no padding");
_Static_assert(sizeof(struct status_record) == 176, "no padding");
