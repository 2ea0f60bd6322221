/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs' memory. User space sets the sizes that are missing here. */
#pragma once

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/atomic.h"
#include "bpf/control.h"

#define PAGE_BYTES 4096
#define SPILL_THREADS 8192
#define ONCE(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))
#define compiler_barrier() asm volatile("" ::: "memory")

struct scratch {
	struct stacks_record record;
	/* The last page is slack for the verifier, which bounds offset and length apart. */
	__u8 data[KERNEL_STACK_MAX_FRAMES * 8 + USER_STACK_MAX_BYTES + PAGE_BYTES];
};

const volatile struct tracer_config config;
struct tracer_control control;
struct tracer_counters counters;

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

#define count_up(counter, amount) atomic_add(&counters.counter, amount)

/*
 * Keeps loads in order with loads, and stores with stores, as other CPUs see them. x86 does that by
 * itself. BPF has no fence, but an exchange is fully ordered. Where arm64 cannot yet compile one,
 * reading the clock orders at least the loads.
 */
static __always_inline void memory_barrier(void)
{
#ifndef OFFCPU_X86
	__u64 word = 0, *address = &word;

	barrier_var(address);
	if (config.has_exchange)
		(void)__sync_lock_test_and_set(address, 0);
	else
		bpf_ktime_get_ns();
#endif
	compiler_barrier();
}

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpus, &zero);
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
