/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Announces an exec with its arguments, since a brief process is gone before /proc can be read. */
#pragma once

#include "bpf/kernel.h"

struct exec_record {
	struct birth_record birth;
	char arguments[COMMAND_MAX_BYTES];
};

_Static_assert(sizeof(struct exec_record) <= sizeof(struct scratch), "it is built there");

/* `task` is the current one. The kernel has just written its arguments, so they are in memory. */
static __noinline void emit_exec(void *ctx, struct thread *thread, struct task_struct *task,
				 __u32 scratch)
{
	__u32 slot = bpf_get_smp_processor_id() * SCRATCH_PER_CPU + scratch;
	struct exec_record *record = bpf_map_lookup_elem(&scratches, &slot);
	__u64 start = task->mm->arg_start;
	__u64 bytes = config.no_arguments ? 0 : task->mm->arg_end - start;

	if (!record)
		return;
	record->birth = (struct birth_record){ .head = thread->head };
	record->birth.head.type = RECORD_BIRTH;
	record->birth.head.flags = LIFE_EXEC;
	record->birth.program = task_program(task);
	barrier_var(bytes);
	if (bytes > COMMAND_MAX_BYTES) {
		bytes = COMMAND_MAX_BYTES;
		record->birth.head.flags |= LIFE_COMMAND_CUT;
	}
	if (!bpf_probe_read_user(record->arguments, bytes, (void *)start))
		record->birth.command_bytes = bytes;
	emit(ctx, record, sizeof(record->birth) + bytes);
}
