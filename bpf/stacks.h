/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Writes the current task's stacks. */
#pragma once

#include "bpf/runtimes.h"

#define KERNEL_STACK_BYTES (KERNEL_STACK_MAX_FRAMES * 8)
/* A stack up to this deep is copied whatever the CPU's budget. */
#define UNMETERED_STACK_BYTES (64 * 1024)
/* A CPU may be ahead of its pace by this many of the deepest stacks. */
#define DEEP_ALLOWANCE 2

/*
 * Copies the page of the stack that holds `sp + done`, and returns how far that got. This is a
 * global function, which the verifier checks once and not on every path through the loop below.
 */
__noinline __u64 copy_stack_page(__u32 slot, __u64 sp, __u64 done, __u64 room)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	__u64 bytes = PAGE_BYTES - ((sp + done) & (PAGE_BYTES - 1));

	if (!scratch)
		return room;

	__u64 at = scratch->record.kernel_frames * 8ULL + scratch->record.managed_bytes + done;

	if (bytes > room - done)
		bytes = room - done;
	barrier_var(bytes);
	barrier_var(at);
	if (bytes > PAGE_BYTES || at > KERNEL_STACK_BYTES + USER_STACK_MAX_BYTES)
		return room;
	if (!bpf_probe_read_user(scratch->data + at, bytes, (void *)(sp + done)))
		scratch->record.user_bytes = done + bytes;
	return done + bytes;
}

/*
 * One missing page fails a whole read, so each page is read alone. A frame may span pages that it
 * never touched: those stay zeros, and the copy goes on past them.
 */
__noinline int copy_user_stack(__u32 slot, __u64 sp, __u64 room)
{
	__u64 done = 0;

	for (int page = 0; page <= USER_STACK_MAX_BYTES / PAGE_BYTES && done < room; page++)
		done = copy_stack_page(slot, sp, done, room);
	return 0;
}

/* Appends the walk's frames to the kernel's. */
__noinline int copy_managed(__u32 slot)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (!scratch)
		return 0;

	struct managed_walk *walk = bpf_map_lookup_elem(&walks, &slot);
	__u64 at = scratch->record.kernel_frames * 8ULL;

	barrier_var(at);
	if (!walk || at > KERNEL_STACK_BYTES)
		return 0;

	__u64 bytes = managed_bytes(walk);

	if (!bpf_probe_read_kernel(scratch->data + at, bytes, &walk->stack))
		scratch->record.managed_bytes = bytes;
	return 0;
}

static __always_inline void identify(struct thread_id *id, struct task_struct *task)
{
	id->pid = process_number(task);
	id->tid = task_number(task);
	BPF_CORE_READ_INTO(&id->comm, task, comm);
}

/* Returns the depth of the current stack if it needs parts and may have them, and pays for them. */
__noinline __u64 afford_parts(__u64 sp, __u64 most_bytes)
{
	__u64 bytes = deep_stack_bytes(bpf_get_current_task_btf(), sp);

	if (bytes <= USER_STACK_INNER_BYTES || bytes > most_bytes)
		return 0;
	if (bytes <= UNMETERED_STACK_BYTES)
		return bytes;

	struct cpu_state *cpu = this_cpu();
	__u64 now_ns = bpf_ktime_get_ns(), pace = config.deep_ns_per_byte;

	if (!cpu)
		return 0;

	__u64 due_ns = (cpu->deep_due_ns > now_ns ? cpu->deep_due_ns : now_ns) + bytes * pace;

	if (due_ns > now_ns + pace * DEEP_ALLOWANCE * control.deep_stack_bytes)
		return 0;
	cpu->deep_due_ns = due_ns;
	return bytes;
}

/* Copies the next part of a stack of this depth. Returns the record's size, or 0 after the last. */
__noinline __u64 copy_part(__u32 slot, __u64 depth)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (!scratch)
		return 0;

	struct stacks_record *record = &scratch->record;
	__u64 at = USER_STACK_INNER_BYTES + (__u64)record->parts * USER_STACK_MAX_BYTES;

	record->user_bytes = 0;
	if (at >= depth)
		return 0;
	copy_user_stack(slot, record->regs.value[USER_REG_SP] + at,
			depth - at < USER_STACK_MAX_BYTES ? depth - at : USER_STACK_MAX_BYTES);
	return sizeof(*record) + ONCE(record->user_bytes);
}

/* Copies the inner end of the stack, if there is one, and returns the record's size. */
__noinline __u64 copy_inner(__u32 slot, __u64 stack_bytes)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (!scratch)
		return 0;

	struct stacks_record *record = &scratch->record;
	__u64 sp = record->regs.value[USER_REG_SP];
	__u64 room = USER_STACK_MAX_BYTES - record->managed_bytes;

	record->user_bytes = 0;
	if (record->regs.abi == USER_ABI_64)
		copy_user_stack(slot, sp,
				user_stack_room(bpf_get_current_task_btf(), sp,
						stack_bytes < room ? stack_bytes : room));
	return sizeof(*record) + record->kernel_frames * 8ULL + record->managed_bytes +
	       ONCE(record->user_bytes);
}

/* Sends the outer end of a deep stack. A part that does not fit ends the series. Returns the depth,
 * or 0. */
static __always_inline __u64 emit_parts(void *ctx, __u32 slot, struct scratch *scratch,
					__u64 most_bytes)
{
	struct stacks_record *record = &scratch->record;
	__u64 depth = afford_parts(record->regs.value[USER_REG_SP], most_bytes);

	record->head.type = RECORD_STACK_PART;
	for (int part = 0; part < USER_STACK_MAX_PARTS; part++) {
		__u64 bytes = copy_part(slot, depth);

		barrier_var(bytes);
		if (!bytes || bytes > sizeof(*scratch) || !emit(ctx, scratch, bytes))
			break;
		record->parts++;
	}
	return depth;
}

/*
 * Writes a record about `subject` with the stacks of the current task, whose own state is `owner`.
 * Without an owner the user side is left out. A user stack that is no deeper than `whole_bytes` may
 * be copied whole, and any other is cut at `stack_bytes`. Returns about how much was written.
 */
static __always_inline __u64 emit_stacks(void *ctx, enum record_type type, struct thread *subject,
					 __u64 wait_start_ns, struct thread *owner,
					 __u64 stack_bytes, __u64 whole_bytes)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool sampled = type == RECORD_SAMPLED;
	__u32 slot = bpf_get_smp_processor_id() * SCRATCH_PER_CPU + (sampled ? SCRATCH_SAMPLE
								     : type == RECORD_WAKER
									     ? SCRATCH_WAKING
									     : SCRATCH_RESUME);
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (!scratch)
		return 0;

	struct stacks_record *record = &scratch->record;
	__u64 depth = 0;

	record->head = subject->head;
	record->head.flags = subject->waker_flags;
	record->wait_start_ns = wait_start_ns;
	record->kernel_frames = record->managed_bytes = record->parts = 0;
	record->slot = slot;
	record->thread_pointer = task_thread_pointer(task);
	record->regs.abi = USER_ABI_NONE;
	if (owner) {
		record->owner = owner->head.thread;
		current_user_regs(&record->regs);
		if (record->regs.abi == USER_ABI_64)
			depth = emit_parts(ctx, slot, scratch, whole_bytes);
	} else {
		record->owner.key = 0;
		identify(&record->owner, task);
	}
	record->head.type = type;
	if (!sampled) {
		long got = bpf_get_stack(ctx, scratch->data, KERNEL_STACK_BYTES, 0);

		record->kernel_frames = got > 0 ? (__u64)got / 8 : 0;
	}
	if (owner && read_managed(ctx, slot, owner, sampled ? record->wait_start_ns : 0))
		copy_managed(slot);

	__u64 bytes = copy_inner(slot, stack_bytes);

	barrier_var(bytes);
	if (bytes <= sizeof(*scratch))
		emit(ctx, scratch, bytes);
	return depth ?: bytes;
}

/* On a sampling event: drops other tasks' samples, and sends a target's user stack ahead. */
SEC("perf_event")
int filter_sample(void *ctx)
{
	struct thread *thread = live_thread(bpf_get_current_task_btf());

	if (!thread)
		return false;
	emit_stacks(ctx, RECORD_SAMPLED, thread, time_before_sample(ctx), thread,
		    config.copies_samples ? config.stack_bytes : 0,
		    config.copies_samples ? DEEP_STACK_MAX_BYTES : 0);
	return true;
}
