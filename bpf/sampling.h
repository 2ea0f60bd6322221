/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Decides which waits are kept. */
#pragma once

#include "bpf/threads.h"

/*
 * Each kept wait puts its CPU in debt by COST_NS, and time pays the debt off. Past the allowance,
 * T doubles with every DOUBLING_NS of debt, so it settles where one is kept every COST_NS.
 * Lower rates raise the cost alone, so a debt means the same T before and after they change.
 */
#define COST_NS (config.keep_interval_ns << (control.keep_halvings & 7))
#define ALLOWANCE_NS (192 * config.keep_interval_ns)
#define DOUBLING_NS (16 * config.keep_interval_ns)
#define MAX_DOUBLINGS 10
#define MAX_DEBT_NS (ALLOWANCE_NS + (MAX_DOUBLINGS + 1) * DOUBLING_NS)
/* A deep stack costs more to copy and to unwind: this many bytes count as one more wait. */
#define BYTES_PER_COST 16384

/*
 * Samples stand only for their own process, so a brief one with none would have no stack at all.
 * Its first waits have a debt of their own, and a discount: starting a process costs far more.
 */
#define FIRST_WAITS 2
#define FIRST_WAITS_DISCOUNT 3

/*
 * One system call may wake thousands of threads, and the reader may not get the CPU until it ends.
 * While one waker is BURST_BYTES ahead of a steady pace, only the top of its stack is copied.
 */
#define BURST_BYTES (1ULL << 20)
#define BURST_NS_PER_BYTE 64
#define BURST_STACK_BYTES 512

/*
 * A burst of wake-ups raises T, which would drop the long waits that show who held up whom. Those
 * are kept whole while a reserve lasts: the machine may run RESERVE_NS into debt, at
 * RESERVE_COST_NS each. The longest have a reserve to themselves, which threads that poll cannot
 * use up.
 */
#define LONG_WAIT_NS 32000000ULL
#define LONGER_WAIT_NS (8 * LONG_WAIT_NS)
#define RESERVE_COST_NS 2000000ULL
#define RESERVE_NS (8192 * RESERVE_COST_NS)

static __u64 reserves_due_ns[2];

#define DRAW_BITS 24

/* One draw for each wait. It comes from the wait's start, so the waker makes the same one. */
static __always_inline __u64 draw_for(__u64 start_ns)
{
	__u64 mixed = (start_ns ^ config.seed) * 0x9e3779b97f4a7c15ULL;

	return ((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93ULL) >> (64 - DRAW_BITS);
}

static __always_inline bool draw_won(__u64 draw, __u64 length_ns, __u64 threshold_ns)
{
	return length_ns >= (threshold_ns * draw) >> DRAW_BITS;
}

/* False for nearly all short waits, which then need no look at the CPU's debt. */
static __always_inline bool may_be_kept(__u64 start_ns, __u64 draw, __u64 length_ns)
{
	return draw_won(draw, length_ns, config.threshold_ns) || start_ns < control.keep_before_ns;
}

static __always_inline __u64 threshold_now(__u64 due_ns, __u64 now_ns)
{
	if (!config.adaptive || due_ns <= now_ns + ALLOWANCE_NS)
		return config.threshold_ns;

	__u64 doublings = (due_ns - now_ns - ALLOWANCE_NS) / DOUBLING_NS + 1;

	return config.threshold_ns << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
}

/* The debt that a wait is charged to, and the time on the clock that pays it off. */
struct budget {
	struct debt *debt;
	__u64 now_ns;
};

static __always_inline struct budget budget_for(struct cpu_state *cpu, const struct thread *thread,
						__u64 length_ns, __u64 now_ns)
{
	/* Each is 1 or 0, without a branch that would double the verifier's work. */
	__u64 is_new = -thread->first_waits, is_brief = length_ns - config.threshold_ns;

	barrier_var(is_new);
	barrier_var(is_brief);
	is_new >>= 63;
	is_brief = (is_brief >> 63) & (is_new ^ 1);

	__u64 kind = is_new * DEBT_NEW + is_brief * DEBT_BRIEF;

	/* The sum compiles to an OR, whose bounds older verifiers lose. */
	barrier_var(kind);
	return (struct budget){ &cpu->debts[kind % DEBT_KINDS],
				now_ns - is_brief * (16 - BRIEF_PACE) * (now_ns / 16) };
}

static __always_inline void charge(__u64 *due_ns, const struct thread *thread, __u64 now_ns,
				   __u64 cost_ns)
{
	if (thread->first_waits)
		cost_ns /= FIRST_WAITS_DISCOUNT;

	__u64 due = (*due_ns > now_ns ? *due_ns : now_ns) + cost_ns;

	*due_ns = due < now_ns + MAX_DEBT_NS ? due : now_ns + MAX_DEBT_NS;
}

/* Begins a burst if the waker is another one, and says whether it has copied too much. */
static __always_inline bool burst_is_spent(struct cpu_state *cpu, __u64 waker, __u64 now_ns)
{
	if (cpu->burst_waker != waker || cpu->burst_due_ns < now_ns)
		cpu->burst_due_ns = now_ns;
	cpu->burst_waker = waker;
	return config.adaptive && cpu->burst_due_ns > now_ns + BURST_BYTES * BURST_NS_PER_BYTE;
}

static __always_inline __u64 cost_of_bytes(__u64 bytes)
{
	return bytes * COST_NS / BYTES_PER_COST;
}

static __always_inline __u64 *reserve_for(__u64 length_ns)
{
	return length_ns < LONGER_WAIT_NS ? &reserves_due_ns[0] : &reserves_due_ns[1];
}

/* Must not look at the wait's draw: the waits that it turned away would then weigh wrongly. */
static __always_inline bool reserve_take(__u64 length_ns, __u64 threshold_ns, __u64 now_ns)
{
	if (!config.adaptive || length_ns < LONG_WAIT_NS || length_ns >= threshold_ns)
		return false;

	__u64 *due_ns = reserve_for(length_ns);

	if (*due_ns > now_ns + RESERVE_NS)
		return false;
	if (*due_ns < now_ns)
		*due_ns = now_ns;
	atomic_add(due_ns, RESERVE_COST_NS);
	return true;
}

static __always_inline void reserve_charge_bytes(__u64 length_ns, __u64 bytes)
{
	atomic_add(reserve_for(length_ns), bytes * RESERVE_COST_NS / BYTES_PER_COST);
}
