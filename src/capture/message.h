/* What capture delivers: the records of all rings, checked, aligned and in one form. */
#pragma once

#include <sys/types.h>

#include "base/common.h"
#include "bpf/object.h"

enum message_kind {
	MESSAGE_TRACER,	     /* one of bpf/records.h */
	MESSAGE_SAMPLE,	     /* struct sample_message */
	MESSAGE_MAP,	     /* struct map_message */
	MESSAGE_EXEC,	     /* struct task_message: its address space starts afresh */
	MESSAGE_RENAME,	     /* struct rename_message */
	MESSAGE_EVENTS_GONE, /* struct task_message: perf has let go of the thread */
	MESSAGE_LOST,	     /* nothing: records are missing before this point */
};

struct message {
	enum message_kind kind;
	uint64_t time_ns;
	const void *body; /* aligned to 8, and valid during the delivery only */
};

typedef void message_handler(void *context, const struct message *message);

/* The kernel's addresses follow, leaf first, then the user stack's bytes. */
struct sample_message {
	pid_t pid;
	pid_t tid;
	uint32_t selector;
	/* A thread born while events are opened may have two sets, told apart by these. */
	uint32_t generation;
	pid_t opened_for;
	uint32_t kernel_frames;
	uint32_t user_bytes;
	bool stack_went_ahead; /* in a RECORD_SAMPLED */
	uint8_t halvings;      /* of its event's rate */
	uint64_t period;
	struct user_regs regs;
};

struct map_message {
	pid_t pid;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	dev_t device;
	uint64_t inode;
	char path[];
};

struct task_message {
	pid_t pid;
	pid_t tid;
};

struct rename_message {
	pid_t tid;
	char comm[COMM_BYTES];
};

/* A thread's stacks at one moment, wherever they came from. */
struct raw_stacks {
	const __u64 *kernel;
	size_t kernel_frames;
	const struct user_regs *regs;
	const uint8_t *user;
	size_t user_bytes;
	const struct managed_stack *managed; /* or NULL */
	pid_t tid;
	uint64_t thread_pointer; /* or 0 */
};

static inline size_t managed_stack_bytes(const struct managed_stack *stack)
{
	return stack ? sizeof(*stack) + stack->count * sizeof(*stack->frames) : 0;
}

static inline struct raw_stacks raw_stacks_of_sample(const struct sample_message *sample)
{
	const __u64 *kernel = (const __u64 *)(sample + 1);

	return (struct raw_stacks){
		.kernel = kernel,
		.kernel_frames = sample->kernel_frames,
		.regs = &sample->regs,
		.user = (const uint8_t *)(kernel + sample->kernel_frames),
		.user_bytes = sample->user_bytes,
		.tid = sample->tid,
	};
}

/* The managed_stack, or the user stack's bytes if there is none. */
static inline const void *after_kernel_frames(const struct stacks_record *record)
{
	return (const __u64 *)(record + 1) + record->kernel_frames;
}

/* For a pointer to a stacks_record. */
#define RAW_STACKS_OF(record)                                                                   \
	((struct raw_stacks){                                                                   \
		.kernel = (const __u64 *)((record) + 1),                                        \
		.kernel_frames = (record)->kernel_frames,                                       \
		.regs = &(record)->regs,                                                        \
		.user = (const uint8_t *)after_kernel_frames(record) + (record)->managed_bytes, \
		.user_bytes = (record)->user_bytes,                                             \
		.managed = (record)->managed_bytes ? after_kernel_frames(record) : NULL,        \
		.tid = (pid_t)(record)->owner.tid,                                              \
		.thread_pointer = (record)->thread_pointer,                                     \
	})

static inline size_t stacks_record_bytes(const struct stacks_record *record)
{
	return sizeof(*record) + 8 * (size_t)record->kernel_frames + record->managed_bytes +
	       record->user_bytes;
}
