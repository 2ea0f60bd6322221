#include "recording/recording.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "recording/chunk.h"
#include "recording/table_limits.h"

/* The first files stay open, so that a report on a few survives their being renamed or deleted. */
#define MAX_OPEN_PARTS 16

/* Steps through one part's chunks. */
struct reader {
	const struct part *part;
	int fd;
	uint64_t offset;
	uint32_t number;
	struct buffer entries;
};

struct loader {
	struct recording *recording;
	struct part *part;
	VEC(uint16_t) depths; /* of this part's stacks */
	struct table_sizes sizes_before;
	bool has_info;
};

static uint32_t add_marker_stack(struct recording *recording, const char *name)
{
	vec_push(&recording->frames,
		 (struct frame){ .first_name = (uint32_t)recording->names.count, .name_count = 1 });
	vec_push(&recording->names,
		 (struct frame_name){ .function = intern_string(&recording->strings, name) });
	vec_push(&recording->stacks,
		 (struct stack){ EMPTY_STACK, (uint32_t)recording->frames.count - 1 });
	return (uint32_t)recording->stacks.count - 1;
}

void recording_init(struct recording *recording)
{
	*recording = (struct recording){ 0 };
	intern_string(&recording->strings, "");
	vec_at(&recording->files, 0);
	vec_at(&recording->stacks, EMPTY_STACK);
	vec_at(&recording->objects, NO_OBJECT);
	vec_at(&recording->aliases, NO_ALIAS);
	recording->unsampled_stack = add_marker_stack(recording, MARKER_UNSAMPLED);
	recording->lost_stack = add_marker_stack(recording, MARKER_LOST);
}

void recording_free(struct recording *recording)
{
	vec_each(part, &recording->parts) {
		free(part->name);
		spool_close(&part->spool);
		vec_free(&part->strings);
	}
	intern_free(&recording->strings);
	vec_free(&recording->files);
	vec_free(&recording->frames);
	vec_free(&recording->names);
	vec_free(&recording->stacks);
	vec_free(&recording->threads);
	vec_free(&recording->aliases);
	vec_free(&recording->objects);
	vec_free(&recording->notes);
	intern_free(&recording->task_kinds);
	vec_free(&recording->task_stacks);
	vec_free(&recording->parts);
}

static struct reader reader_for(const struct part *part, int fd)
{
	return (struct reader){ .part = part, .fd = fd, .offset = FILE_HEADER_BYTES };
}

static void reader_free(struct reader *reader)
{
	vec_free(&reader->entries);
}

static enum chunk_result reader_next(struct reader *reader)
{
	int rest = reader->part->spool.rest;

	for (;;) {
		enum chunk_result result =
			chunk_read(reader->fd, &reader->offset, reader->number, &reader->entries);

		reader->number += result == CHUNK_READ;
		if (result != CHUNK_END || rest < 0 || reader->fd == rest)
			return result;
		reader->fd = rest;
		reader->offset = 0;
	}
}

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

static struct task_kind kind_of(const struct task_sample *tasks)
{
	return (struct task_kind){ tasks->thread, tasks->stack, tasks->creator,
				   tasks->reason, tasks->state, tasks->object };
}

static void load_tasks(struct loader *loader, struct codec *codec)
{
	struct task_sample tasks = { 0 };

	entry_tasks(codec, &tasks);
	if (codec->in.failed)
		return;

	struct task_kind kind = kind_of(&tasks);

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
		uint32_t stack = kind->stack ?: add_marker_stack(recording, MARKER_UNKNOWN);

		if (kind->state > STATE_RUNNABLE && kind->reason) {
			autofree char *name =
				xasprintf("[%.64s]", recording_text(recording, kind->reason));
			autofree char *clean = text_clean(name, strlen(name));
			uint32_t caller = stack;

			stack = add_marker_stack(recording, clean);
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

static struct error *impossible_entry(const struct part *part, uint32_t chunk)
{
	return error_new("%s is damaged: chunk %u holds an impossible entry", part->name, chunk);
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
			return impossible_entry(loader->part, loader->part->chunks);
	}
	return NULL;
}

static struct error *load_chunks(struct recording *recording, struct part *part)
{
	cleanup(reader_free) struct reader reader = reader_for(part, part->spool.file);
	struct loader loader = { recording, part, .sizes_before = sizes_of(recording) };
	enum chunk_result result = CHUNK_READ;
	struct error *error = NULL;

	while (!error && (result = reader_next(&reader)) == CHUNK_READ) {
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

static int compare_beginnings(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return COMPARE(a->info.began_unix_ns, b->info.began_unix_ns);
}

/* Parts keep their order and their overlaps, but the gaps between them are closed. */
void recording_lay_out(struct recording *recording)
{
	autovec VEC(struct part *) order = { 0 };
	uint64_t end_unix_ns = 0;

	vec_each(part, &recording->parts)
		vec_push(&order, part);
	vec_sort(&order, compare_beginnings);
	recording->duration_ns = 0;
	vec_each(each, &order) {
		struct part *part = *each;
		uint64_t began_ns = part->info.began_unix_ns;

		part->offset_ns =
			recording->duration_ns - (int64_t)minus_or_zero(end_unix_ns, began_ns);
		end_unix_ns = MAX(end_unix_ns, began_ns + (uint64_t)part->duration_ns);
		recording->duration_ns =
			MAX(recording->duration_ns, part->offset_ns + part->duration_ns);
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

/* A caller comes before its callees, so it has already been dealt with. */
void recording_hide_interpreters(struct recording *recording)
{
	vec_each(stack, &recording->stacks)
		if (stack->caller && recording_leaf(recording, stack->caller)->is_interpreter)
			stack->caller = recording_caller(recording, stack->caller);
}

/* The entries that stay on disk: those with `tag` go to the function for it. */
struct stream {
	enum entry_tag tag;
	void (*visit_sample)(void *context, const struct sample *sample);
	void (*visit_tasks)(void *context, const struct task_sample *tasks);
	void *context;
	const struct intern *task_kinds;
};

static void stream_sample(const struct stream *stream, struct codec *codec)
{
	struct sample sample = { .waker.thread = NO_THREAD };

	if (entry_sample(codec, &sample) && !codec->in.failed)
		stream->visit_sample(stream->context, &sample);
}

static void stream_tasks(const struct stream *stream, struct codec *codec)
{
	struct task_sample tasks = { 0 };

	entry_tasks(codec, &tasks);

	struct task_kind kind = kind_of(&tasks);

	tasks.kind = intern_find(stream->task_kinds, &kind, sizeof(kind));
	if (tasks.kind == INTERN_NONE)
		cursor_fail(&codec->in);
	if (!codec->in.failed)
		stream->visit_tasks(stream->context, &tasks);
}

static struct error *visit_part(const struct part *part, const struct stream *stream)
{
	bool is_open = part->spool.file >= 0;
	autoclose int again = is_open ? -1 : open(part->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	cleanup(reader_free) struct reader reader =
		reader_for(part, is_open ? part->spool.file : again);
	struct codec codec = part->ids;

	if (reader.fd < 0)
		return error_hint(error_errno(errno, "cannot open %s again", part->name),
				  "Leave the files in place until the report is written.");
	while (reader.number < part->chunks && reader_next(&reader) == CHUNK_READ) {
		struct cursor in = cursor_over(reader.entries.items, reader.entries.count);

		while (in.left) {
			uint64_t tag = cursor_varint(&in);

			codec.in = cursor_part(&in, cursor_varint(&in));
			if (tag != stream->tag)
				continue;
			if (tag == ENTRY_SAMPLE)
				stream_sample(stream, &codec);
			else
				stream_tasks(stream, &codec);
			if (codec.in.failed)
				return impossible_entry(part, reader.number - 1);
		}
	}
	if (reader.number < part->chunks || (!is_open && reader.offset != part->end_offset))
		return error_new("%s changed while it was read", part->name);
	return NULL;
}

struct error *recording_each_sample(const struct recording *recording,
				    void (*visit)(void *context, const struct sample *sample),
				    void *context)
{
	const struct thread *threads = recording->threads.items;
	const struct stream stream = { ENTRY_SAMPLE, .visit_sample = visit, .context = context };

	for (size_t part = 0, i = 0; part < recording->parts.count; part++) {
		TRY(visit_part(&recording->parts.items[part], &stream));
		for (; i < recording->threads.count && threads[i].part == part; i++)
			if (threads[i].last.has_open_wait)
				visit(context, &threads[i].last.open_wait);
	}
	return NULL;
}

struct error *recording_each_task(const struct recording *recording,
				  void (*visit)(void *context, const struct task_sample *tasks),
				  void *context)
{
	const struct stream stream = { ENTRY_TASKS, .visit_tasks = visit, .context = context,
				       .task_kinds = &recording->task_kinds };

	vec_each(part, &recording->parts)
		if (part->has_tasks)
			TRY(visit_part(part, &stream));
	return NULL;
}

uint32_t recording_identify(const struct recording *recording, uint32_t thread,
			    struct intern *identities)
{
	uint64_t key[] = { recording_part_of(recording, thread)->info.boot_id,
			   recording->threads.items[thread].identity };

	return intern_add(identities, key, sizeof(key));
}
