/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Writes the current task's stacks. */
#pragma once

#include "bpf/runtimes.h"

#define KERNEL_STACK_BYTES (KERNEL_STACK_MAX_FRAMES * 8)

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

/*
 * Writes a record about `subject`'s wait with the stacks of the current task, whose own state is
 * `owner`. Without an owner the user side is left out. Returns the record's size.
 */
static __always_inline __u64 emit_stacks(void *ctx, enum record_type type, struct thread *subject,
					 __u64 wait_start_ns, struct thread *owner,
					 __u64 stack_bytes)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 slot = bpf_get_smp_processor_id() * SCRATCH_PER_CPU +
		     (type == RECORD_WAKER ? SCRATCH_WAKING : SCRATCH_RESUME);
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);

	if (!scratch)
		return 0;

	struct stacks_record *record = &scratch->record;
	long got = bpf_get_stack(ctx, scratch->data, KERNEL_STACK_BYTES, 0);

	record->head = subject->head;
	record->head.type = type;
	record->head.flags = subject->waker_flags;
	record->wait_start_ns = wait_start_ns;
	record->kernel_frames = got > 0 ? (__u64)got / 8 : 0;
	record->user_bytes = record->managed_bytes = 0;
	record->thread_pointer = task_thread_pointer(task);
	record->regs.abi = USER_ABI_NONE;
	if (owner) {
		record->owner = owner->head.thread;
		current_user_regs(&record->regs);
		if (read_managed(ctx, slot, owner, 0))
			copy_managed(slot);
	} else {
		record->owner.key = 0;
		identify(&record->owner, task);
	}
	if (record->regs.abi == USER_ABI_64) {
		__u64 sp = record->regs.value[USER_REG_SP];
		__u64 room = USER_STACK_MAX_BYTES - ONCE(record->managed_bytes);

		copy_user_stack(slot, sp,
				user_stack_room(task, sp, stack_bytes < room ? stack_bytes : room));
	}

	__u64 bytes = sizeof(*record) + ONCE(record->kernel_frames) * 8ULL +
		      ONCE(record->managed_bytes) + ONCE(record->user_bytes);

	barrier_var(bytes);
	if (bytes <= sizeof(*scratch))
		emit(ctx, scratch, bytes);
	return bytes;
}
