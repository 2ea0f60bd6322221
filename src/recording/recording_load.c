/* Loads a file's tables into a recording, and checks each entry. */
#include <errno.h>

#include "base/text.h"
#include "recording/part_reader.h"
#include "recording/recording.h"
#include "recording/table_limits.h"

/* The first files stay open, so that a report on a few survives their being renamed or deleted. */
#define MAX_OPEN_PARTS 16

struct loader {
	struct recording *recording;
	struct part *part;
	VEC(uint16_t) depths; /* of this part's stacks */
	struct table_sizes sizes_before;
	bool has_info;
};

static void load_string(struct loader *loader, struct codec *codec)
{
	size_t bytes = codec->in.left;

	if (bytes > STRING_MAX_BYTES) {
		cursor_fail(&codec->in);
		return;
	}

	autofree char *clean = text_clean(cursor_bytes(&codec->in, bytes), bytes);

	vec_push(&loader->part->strings, intern_string(&loader->recording->strings, clean));
	codec->strings = loader->part->strings.items;
	codec->string_count++;
	loader->recording->part_strings++;
}

static void load_names(struct recording *recording, struct codec *codec)
{
	struct frame_names names = { 0 };

	entry_names(codec, &names);
	if (codec->in.failed)
		return;

	struct frame *frame = &recording->frames.items[names.frame];

	frame->first_name = (uint32_t)recording->names.count;
	frame->name_count = names.count;
	if (!names.count)
		frame->function_start = names.function_start;
	for (uint32_t i = 0; i < names.count; i++)
		vec_push(&recording->names, names.names[i]);
}

static void load_stack(struct loader *loader, struct codec *codec)
{
	struct stack stack = { 0 };

	entry_stack(codec, &stack);

	uint16_t depth =
		stack.caller ? *vec_at(&loader->depths, stack.caller - codec->stacks.first) : 0;

	if (depth >= STACK_MAX_DEPTH)
		cursor_fail(&codec->in);
	vec_push(&loader->depths, depth + 1);
	vec_push(&loader->recording->stacks, stack);
	codec->stacks.count++;
}

static void load_thread(struct recording *recording, struct codec *codec)
{
	struct thread *thread = vec_at(&recording->threads, recording->threads.count);

	entry_thread(codec, thread);
	thread->part = (uint32_t)recording->parts.count - 1;
	thread->last = (struct thread_status){ .at_ns = thread->start_ns, .ended = true };
	codec->threads.count++;
}

static void load_status(struct recording *recording, struct codec *codec)
{
	struct thread_status status = { 0 };
	uint32_t thread = 0;

	entry_status(codec, &thread, &status);
	if (!codec->in.failed)
		recording->threads.items[thread].last = status;
}

static void load_object(struct recording *recording, struct codec *codec)
{
	struct object object = { 0 };
	uint32_t replaced = NO_OBJECT;

	entry_object(codec, &replaced, &object);
	*vec_at(&recording->objects, replaced ?: recording->objects.count) = object;
	codec->objects.count += !replaced;
}

static void load_note(struct recording *recording, struct codec *codec)
{
	uint32_t text = EMPTY_STRING;

	entry_note(codec, &text);
	vec_each(note, &recording->notes)
		if (*note == text)
			return;
	if (text && !codec->in.failed && recording->notes.count < NOTES_MAX)
		vec_push(&recording->notes, text);
}

static void load_command(struct recording *recording, struct codec *codec)
{
	uint32_t thread = 0, command = EMPTY_STRING;

	entry_command(codec, &thread, &command);
	if (!codec->in.failed)
		recording->threads.items[thread].command = command;
}

static void load_alias(struct recording *recording, struct codec *codec)
{
	uint32_t index = 0, name = EMPTY_STRING;

	entry_alias(codec, &index, &name);
	if (codec->in.failed)
		return;

	struct thread *thread = &recording->threads.items[index];

	if (!thread->alias)
		thread->first_name = name;
	vec_push(&recording->aliases, (struct alias){ name, thread->alias });
	thread->alias = (uint32_t)recording->aliases.count - 1;
}

static void load_tasks(struct loader *loader, struct codec *codec)
{
	struct task_sample tasks = { 0 };

	entry_tasks(codec, &tasks);
	if (codec->in.failed)
		return;

	struct task_kind kind = task_kind_of(&tasks);

	intern_add(&loader->recording->task_kinds, &kind, sizeof(kind));
	loader->recording->threads.items[tasks.thread].has_tasks = true;
	loader->part->has_tasks = true;
}

/* A part's own stacks are numbered without gaps, so these are added after them. */
static void add_task_stacks(struct recording *recording)
{
	while (recording->task_stacks.count < intern_count(&recording->task_kinds)) {
		const struct task_kind *kind =
			recording_task_kind(recording, (uint32_t)recording->task_stacks.count);
		uint32_t stack =
			kind->stack ?: recording_add_marker_stack(recording, MARKER_UNKNOWN);

		if (kind->state > STATE_RUNNABLE && kind->reason) {
			autofree char *name =
				xasprintf("[%.64s]", recording_text(recording, kind->reason));
			autofree char *clean = text_clean(name, strlen(name));
			uint32_t caller = stack;

			stack = recording_add_marker_stack(recording, clean);
			recording->stacks.items[stack].caller = caller;
		}
		vec_push(&recording->task_stacks, stack);
	}
}

static void load_entry(struct loader *loader, uint64_t tag, struct codec *codec)
{
	struct recording *recording = loader->recording;
	struct frame frame = { 0 };

	switch (tag) {
	case ENTRY_INFO:
		entry_info(codec, &loader->part->info);
		codec->event_count = loader->part->info.event_count;
		if (loader->has_info || !codec->event_count)
			cursor_fail(&codec->in);
		loader->has_info = true;
		break;
	case ENTRY_STRING:
		load_string(loader, codec);
		break;
	case ENTRY_FILE:
		entry_file(codec, vec_at(&recording->files, recording->files.count));
		codec->files.count++;
		break;
	case ENTRY_FRAME:
		entry_frame(codec, &frame);
		frame.function_start = frame.address;
		vec_push(&recording->frames, frame);
		codec->frames.count++;
		break;
	case ENTRY_NAMES:
		load_names(recording, codec);
		break;
	case ENTRY_STACK:
		load_stack(loader, codec);
		break;
	case ENTRY_THREAD:
		load_thread(recording, codec);
		break;
	case ENTRY_STATUS:
		load_status(recording, codec);
		break;
	case ENTRY_MARK:
		entry_mark(codec, &loader->part->mark);
		break;
	case ENTRY_OBJECT:
		load_object(recording, codec);
		break;
	case ENTRY_COMMAND:
		load_command(recording, codec);
		break;
	case ENTRY_ALIAS:
		load_alias(recording, codec);
		break;
	case ENTRY_NOTE:
		load_note(recording, codec);
		break;
	case ENTRY_TASKS:
		load_tasks(loader, codec);
		break;
	default:
		codec->met_unknown_kind = true;
		break;
	}
}

static struct table_sizes sizes_of(const struct recording *recording)
{
	return (struct table_sizes){ {
		[TABLE_THREADS] = recording->threads.count,
		[TABLE_OBJECTS] = recording->objects.count,
		[TABLE_FILES] = recording->files.count,
		[TABLE_FRAMES] = recording->frames.count,
		[TABLE_NAMES] = recording->names.count + recording->aliases.count,
		[TABLE_STACKS] = recording->stacks.count + intern_count(&recording->task_kinds),
		[TABLE_STRINGS] = recording->part_strings,
		[TABLE_TEXT_BYTES] = recording->strings.bytes.count,
	} };
}

static struct error *load_chunk(struct loader *loader, const struct buffer *entries)
{
	struct cursor in = cursor_over(entries->items, entries->count);
	struct codec *codec = &loader->part->ids;

	while (in.left) {
		uint64_t tag = cursor_varint(&in);

		codec->in = cursor_part(&in, cursor_varint(&in));
		/* The rest of a sample is checked as it streams. */
		if (tag == ENTRY_SAMPLE) {
			entry_sample_kind(codec);
		} else {
			load_entry(loader, tag, codec);

			struct table_sizes sizes = sizes_of(loader->recording);

			TRY(table_limits_check(&loader->sizes_before, &sizes, loader->part->name));
		}
		/* The checksum was right, so this is no accident, and the whole file is suspect. */
		if (codec->in.failed)
			return part_impossible_entry(loader->part, loader->part->chunks);
	}
	return NULL;
}

static struct error *load_chunks(struct recording *recording, struct part *part)
{
	cleanup(part_reader_free) struct part_reader reader =
		part_reader_for(part, part->spool.file);
	struct loader loader = { recording, part, .sizes_before = sizes_of(recording) };
	enum chunk_result result = CHUNK_READ;
	struct error *error = NULL;

	while (!error && (result = part_reader_next(&reader)) == CHUNK_READ) {
		error = load_chunk(&loader, &reader.entries);
		part->chunks++;
	}
	if (result == CHUNK_FAILED)
		error = error_errno(errno, "cannot read %s", part->name);
	vec_free(&loader.depths);
	part->end_offset = reader.offset;
	part->damaged = result == CHUNK_DAMAGED;
	if (!error && !loader.has_info)
		error = error_hint(error_new("%s is %s: not even its first chunk is whole",
					     part->name, part->damaged ? "damaged" : "incomplete"),
				   "Copy it again from where it was recorded.");
	return error;
}

/* A status is written only when something changed, so each thread went on as it last was. */
static void finish_threads(struct recording *recording, struct part *part)
{
	part->duration_ns = part->mark.at_ns;
	for (size_t i = part->ids.threads.first; i < recording->threads.count; i++) {
		struct thread_status *last = &recording->threads.items[i].last;

		if (!last->ended && last->at_ns < part->mark.at_ns) {
			last->ns[last->state] += (uint64_t)(part->mark.at_ns - last->at_ns);
			last->at_ns = part->mark.at_ns;
		}
		last->open_wait.end_ns = MAX(last->open_wait.end_ns, last->at_ns);
		if (last->state != STATE_RUNNABLE)
			last->open_wait.woken_ns = last->open_wait.end_ns;
		if (!part->mark.final)
			part->duration_ns = MAX(part->duration_ns, last->at_ns);
	}
}

struct error *recording_load(struct recording *recording, struct spool spool, const char *name,
			     bool name_is_path)
{
	struct part *part =
		vec_push(&recording->parts, (struct part){ .name = xstrdup(name), .spool = spool });

	vec_push(&part->strings, EMPTY_STRING);
	part->ids = (struct codec){
		.files.first = (uint32_t)recording->files.count,
		.frames.first = (uint32_t)recording->frames.count,
		.stacks.first = (uint32_t)recording->stacks.count,
		.threads.first = (uint32_t)recording->threads.count,
		.objects.first = (uint32_t)recording->objects.count,
		.strings = part->strings.items,
		.string_count = 1,
	};
	TRY(chunk_check_header(spool.file, name));
	TRY(load_chunks(recording, part));
	finish_threads(recording, part);
	add_task_stacks(recording);
	if (name_is_path && recording->parts.count > MAX_OPEN_PARTS)
		spool_close(&part->spool);
	return NULL;
}

struct error *recording_add(struct recording *recording, struct spool spool, const char *name)
{
	TRY(recording_load(recording, spool, name, false));
	recording_lay_out(recording);
	return NULL;
}
