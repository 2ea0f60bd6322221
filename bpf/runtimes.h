/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the current thread's managed frames, if user space has described its executable. */
#pragma once

#include "bpf/go.h"
#include "bpf/python.h"
#include "bpf/v8.h"

#define MAX_PROGRAMS 1024

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PROGRAMS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct managed_description));
} descriptions SEC(".maps");

/* Indexed as `scratches` is. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct managed_walk));
} walks SEC(".maps");

/* Fills in the current thread's walk, and returns whether it has frames. */
__noinline int runtimes_walk(struct managed_walk *walk, struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!walk || !thread)
		return false;

	/* Older kernels take no key from memory that a function was handed. */
	__u32 program = thread->program = thread->program ?: task_program(task);
	struct managed_description *description = bpf_map_lookup_elem(&descriptions, &program);

	if (!description)
		return false;
	current_user_regs(&walk->regs);
	if (walk->regs.abi != USER_ABI_64)
		return false;
	walk->description = *description;
	walk->thread_pointer = task_thread_pointer(task);
	walk->process =
		managed_mix(task->group_leader->start_time, task->tgid) + task->self_exec_id;
	walk->now_ns = bpf_ktime_get_ns();
	walk->memo = thread->memo;
	walk->stack = (struct managed_stack){ .kind = description->kind, .tag = description->tag };
	walk->pieces.head = thread->head;
	walk->pieces.head.type = RECORD_PIECES;
	walk->pieces.bytes = 0;

	switch (walk->description.kind) {
	case MANAGED_GO:
		go_walk(walk);
		break;
	case MANAGED_PYTHON:
		python_walk(walk);
		break;
	case MANAGED_V8:
		v8_walk(walk);
		break;
	}
	thread->memo = walk->memo;
	return walk->stack.count != 0;
}

/*
 * Returns the frames, or NULL if there are none. The pieces of new functions go out at once, to be
 * delivered at `time_ns` if that is not 0.
 */
static __always_inline struct managed_walk *read_managed(void *ctx, __u32 slot,
							 struct thread *thread, __u64 time_ns)
{
	struct managed_walk *walk = bpf_map_lookup_elem(&walks, &slot);

	if (!walk || !runtimes_walk(walk, thread))
		return NULL;

	__u64 bytes = walk->pieces.bytes;

	if (!bytes)
		return walk;
	walk->pieces.time_ns = time_ns;
	barrier_var(bytes);
	if (bytes <= sizeof(walk->piece_data))
		emit(ctx, &walk->pieces, sizeof(walk->pieces) + bytes);
	return walk;
}

static __always_inline __u64 managed_bytes(const struct managed_walk *walk)
{
	__u64 count = walk->stack.count;

	barrier_var(count);
	if (count > MANAGED_MAX_FRAMES)
		count = MANAGED_MAX_FRAMES;
	return sizeof(walk->stack) + count * sizeof(struct managed_frame);
}
