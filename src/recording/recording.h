/* One or more recordings, opened. The tables are in memory; samples stay on disk and stream. */
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "recording/entry.h"
#include "recording/spool.h"

/* One file. Its times count from its own start. */
struct part {
	char *name;
	struct spool spool; /* SPOOL_NONE if the file is opened again, by `name`, for each pass */
	struct run_info info;
	struct mark mark; /* the last */
	int64_t duration_ns;
	int64_t offset_ns; /* where it starts on the timeline that all parts share */
	bool damaged;	   /* incomplete because a chunk was wrong, not missing */
	bool has_tasks;
	uint32_t chunks;
	uint64_t end_offset; /* of those chunks, to notice that another file has taken the name */
	struct codec ids;
	VEC(uint32_t) strings;
};

struct recording {
	struct intern strings; /* all clean text */
	VEC(struct code_file) files;
	VEC(struct frame) frames;
	VEC(struct frame_name) names;
	VEC(struct stack) stacks;
	VEC(struct thread) threads; /* each `last` is brought up to the thread's end */
	VEC(struct alias) aliases;
	VEC(struct object) objects;
	VEC(uint32_t) notes; /* distinct strings, at most NOTES_MAX */
	struct intern task_kinds;
	VEC(uint32_t) task_stacks; /* by kind: its stack, and as the leaf its wait reason */
	VEC(struct part) parts;
	size_t part_strings; /* the sum of the parts' counts of strings */
	int64_t duration_ns;
	uint32_t unsampled_stack;
	uint32_t lost_stack;
};

void recording_init(struct recording *recording);
void recording_free(struct recording *recording);

/* Takes over the spool. A file that is cut short or damaged opens up to its last whole chunk. */
must_check struct error *recording_add(struct recording *recording, struct spool spool,
				       const char *name);

/*
 * recording_add in two steps, for many files: load each, and then lay them all out on the timeline.
 * If `name` is a path that opens the same file again, the recording need not keep the descriptor.
 */
must_check struct error *recording_load(struct recording *recording, struct spool spool,
					const char *name, bool name_is_path);
void recording_lay_out(struct recording *recording);

/* Adds a stack of one frame with this name, such as MARKER_LOST, and returns its number. */
uint32_t recording_add_marker_stack(struct recording *recording, const char *name);

/* Takes the interpreters' own frames out of all stacks. */
void recording_hide_interpreters(struct recording *recording);

/* Visits each part's samples as they were written, and then its waits that never ended. */
must_check struct error *
recording_each_sample(const struct recording *recording,
		      void (*visit)(void *context, const struct sample *sample), void *context);

/* Visits each part's goroutines as they were written. */
must_check struct error *
recording_each_task(const struct recording *recording,
		    void (*visit)(void *context, const struct task_sample *tasks), void *context);

static inline bool recording_has_children(const struct recording *recording)
{
	vec_each(thread, &recording->threads)
		if (thread->pid != recording->threads.items[0].pid)
			return true;
	return false;
}

/* Whether goroutines were seen in the process. It looks at every thread. */
static inline bool recording_runs_tasks(const struct recording *recording, uint32_t pid)
{
	vec_each(thread, &recording->threads)
		if (thread->has_tasks && thread->pid == pid)
			return true;
	return false;
}

static inline bool recording_has_tasks(const struct recording *recording)
{
	return intern_count(&recording->task_kinds);
}

static inline const struct task_kind *recording_task_kind(const struct recording *recording,
							  uint32_t kind)
{
	return intern_key(&recording->task_kinds, kind);
}

/* Numbers threads in the table, so that one which is in several parts, or execs, has one number. */
uint32_t recording_identify(const struct recording *recording, uint32_t thread,
			    struct intern *identities);

static inline const char *recording_text(const struct recording *recording, uint32_t string)
{
	return intern_text(&recording->strings, string);
}

static inline const struct part *recording_part_of(const struct recording *recording,
						   uint32_t thread)
{
	return &recording->parts.items[recording->threads.items[thread].part];
}

/* What a thread was called at the time of a sample, given the name in that sample. */
static inline uint32_t recording_name_then(const struct recording *recording, uint32_t thread,
					   uint32_t name)
{
	const struct thread *known = &recording->threads.items[thread];

	return known->alias ? name ?: known->first_name : known->last.name;
}

/* The string that names a waker, whether or not it was profiled. */
static inline uint32_t recording_waker_name(const struct recording *recording,
					    const struct waker *waker)
{
	return waker->thread == NO_THREAD
		       ? waker->name
		       : recording_name_then(recording, waker->thread, waker->name);
}

/* NO_OBJECT has an empty name. */
static inline const struct object *recording_object(const struct recording *recording,
						    uint32_t object)
{
	return &recording->objects.items[object];
}

static inline const struct frame *recording_leaf(const struct recording *recording, uint32_t stack)
{
	return &recording->frames.items[recording->stacks.items[stack].frame];
}

static inline uint32_t recording_caller(const struct recording *recording, uint32_t stack)
{
	return recording->stacks.items[stack].caller;
}

/* The name of the function that holds a frame's code, or "". */
static inline const char *recording_function(const struct recording *recording,
					     const struct frame *frame)
{
	return recording_text(recording,
			      frame->name_count ? recording->names.items[frame->first_name].function
						: EMPTY_STRING);
}
