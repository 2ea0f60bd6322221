/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How user space sets up and steers the BPF programs, and the counters that it reads back. */
#pragma once

#include "bpf/cgroup_name.h"
#include "bpf/records.h"

enum selection {
	SELECT_PROCESSES,
	SELECT_THREADS,
	SELECT_COMMAND,
	SELECT_CGROUP,
	SELECT_ALL,
};

/* Fixed before loading, so the verifier removes the branches that are not taken. */
struct tracer_config {
	__u64 threshold_ns;	/* the lowest T */
	__u64 keep_interval_ns; /* between one CPU's kept waits, in the long run */
	__u64 deep_ns_per_byte; /* the pace at which one CPU may copy deep stacks */
	__u64 seed;
	__u64 cgroup_names[CGROUP_LEVELS]; /* hashed */
	/* x86: where these per-CPU variables lie, from the CPU's run queue. 0 if unknown. */
	__s64 preempt_count_offset;
	__s64 current_task_offset;
	__u32 hardirq_mask;
	__u32 stack_bytes;
	__u8 selection;
	__u8 adaptive;
	__u8 take_descendants;
	__u8 follow_children;
	__u8 has_prev_state;
	__u8 has_exchange;
	__u8 no_arguments;
	__u8 copies_samples; /* in place of perf, which always writes its full size */
};

struct tracer_control {
	/*
	 * A cut is one instant at which every thread's account is read. A thread that switches
	 * after it saves a copy first, so the iterator may take its time.
	 */
	__u64 cut_ns;
	__u64 keep_before_ns;	/* every wait that began earlier is kept */
	__u64 stacks_before_ns; /* the iterator gives the stacks of waits that began earlier */
	__u32 repeat_stacks;	/* even those that it has given before */
	__u32 adopting;		/* the iterator takes on the tasks in `wanted` */
	__u32 count_switches;
	__u32 deep_stack_bytes; /* the deepest stack that is copied whole, in parts; or 0 */
	__u32 keep_halvings;	/* of the rate of kept waits, while user space is behind; 0 to 7 */

	/* Set by the iterator, which runs as offcpu. */
	__u32 own_tgid;
	__u64 pid_namespace;
	__u64 pid_level;

	/* By level, and 0 above the highest. on_cgroup_made keeps them up to date. */
	__u64 cgroup_ids[CGROUP_LEVELS];
} __attribute__((aligned(64)));

struct tracer_counters {
	__u64 adopted;
	__u64 named_alive;	/* threads of the targets that the user named */
	__u64 untracked;	/* targets for which the table of threads had no room */
	__u64 skipped_children; /* that existed already, and were not asked for */
	__u64 cgroup_moves;
	__u64 ring_full;    /* records dropped, which the ring counts as lost too */
	__u64 ring_missing; /* records dropped, of which no ring knows */
	__u64 ringless_cpu; /* one more than the CPU where that last happened */
	__u64 missed_switches;
	__u64 unseen_wakeups; /* blocked waits that ended without a run of on_waking */
	/* Threads whose last account fitted neither in the ring nor in the spill queue. */
	__u64 overflow_threads;
	__u64 overflow_ns[STATE_COUNT];
} __attribute__((aligned(64)));

/* When a CPU will have paid for the stacks that it took. See sampling.h. */
struct debt {
	__u64 waits_due_ns;
	__u64 wakers_due_ns;
};

enum {
	DEBT_ORDINARY,
	DEBT_NEW,      /* a new process's first waits */
	DEBT_BRIEF,    /* waits under the lowest T */
	DEBT_KINDS = 4 /* the verifier cannot see that no wait is of both those kinds */
};

/*
 * A busy service's brief waits are many and alike, and the time to take their stacks comes out of
 * its throughput. So their debt is paid off by a clock at this many sixteenths of the pace.
 */
#define BRIEF_PACE 5ULL

struct cpu_state {
	__u64 switches;
	__u64 target_switches; /* estimated */
	__u64 arriving_task;   /* by the last switch that was seen, until it resumes */
	struct debt debts[DEBT_KINDS];
	__u64 burst_waker;
	__u64 burst_due_ns;
	__u64 deep_due_ns;
	__u64 preempt_count_address;
	__u64 plain_address;
	__u64 resuming_start_ns; /* of the kept wait whose stacks the resume hook should write */
	__u64 resuming_state;
	__u64 resuming_reserved_ns; /* its blocked time if a reserve pays for it, or else 0 */
	struct wait_record kept;    /* too large for the stack, which the hooks' calls share */
};

/* Each CPU has a buffer for each hook, since a wake-up can interrupt the resume hook. */
enum {
	SCRATCH_RESUME,
	SCRATCH_WAKING,
	SCRATCH_EXEC,
	SCRATCH_SAMPLE,
	SCRATCH_PER_CPU
};
