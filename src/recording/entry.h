/*
 * The inner layer of a recording's file. Each kind of entry is described once, by a function that
 * either writes or reads its fields, so the two directions cannot drift apart.
 * docs/file-format.md says how an entry may grow.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "recording/model.h"

enum entry_tag {
	ENTRY_INFO = 1,
	ENTRY_STRING,
	ENTRY_FILE,
	ENTRY_FRAME,
	ENTRY_NAMES,
	ENTRY_STACK,
	ENTRY_THREAD,
	ENTRY_STATUS,
	ENTRY_SAMPLE,
	ENTRY_MARK,
	ENTRY_OBJECT,
	ENTRY_COMMAND,
	ENTRY_TASKS,
	ENTRY_NOTE,
	ENTRY_ALIAS,
};

/* About two years. Sums of a few such times cannot overflow. */
#define TIME_MAX_NS (1ULL << 56)
#define STRING_MAX_BYTES 8192
#define FRAME_MAX_NAMES 64

/* Where one file's items lie in tables that may hold several files. */
struct id_range {
	uint32_t first;
	uint32_t count;
};

struct codec {
	struct buffer *out; /* to write; or NULL, to read from `in` */
	struct cursor in;
	/* For reading: ids are checked against these and moved into them. */
	struct id_range files, frames, stacks, threads, objects;
	const uint32_t *strings;
	uint32_t string_count;
	uint32_t event_count;
	bool met_unknown_kind; /* of entry, sample, frame or waker: a later release wrote it */
};

struct frame_names {
	uint32_t frame;
	uint64_t function_start;
	uint32_t count;
	struct frame_name names[FRAME_MAX_NAMES];
};

void entry_info(struct codec *codec, struct run_info *info);
void entry_file(struct codec *codec, struct code_file *file);
void entry_frame(struct codec *codec, struct frame *frame);
void entry_names(struct codec *codec, struct frame_names *names);
void entry_stack(struct codec *codec, struct stack *stack);
void entry_thread(struct codec *codec, struct thread *thread);
void entry_status(struct codec *codec, uint32_t *thread, struct thread_status *status);
/* False for a kind of sample that only a later release knows. The reader then skips it. */
bool entry_sample(struct codec *codec, struct sample *sample);
/* Reads a sample no further than its kind. */
void entry_sample_kind(struct codec *codec);
void entry_mark(struct codec *codec, struct mark *mark);
/* `replaced` is an earlier object, or NO_OBJECT for a new one. */
void entry_object(struct codec *codec, uint32_t *replaced, struct object *object);
void entry_command(struct codec *codec, uint32_t *thread, uint32_t *command);
void entry_alias(struct codec *codec, uint32_t *thread, uint32_t *name);
void entry_note(struct codec *codec, uint32_t *text);
void entry_tasks(struct codec *codec, struct task_sample *tasks);
