#include "recording/recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/io.h"
#include "base/text.h"
#include "recording/chunk.h"

#define CHUNK_TARGET_BYTES MIB

struct recorder {
	struct spool spool;
	uint64_t offset; /* in the file that is being written */
	uint32_t chunks;
	int failure;
	struct buffer entries;
	struct buffer fields;
	struct codec codec;
	struct intern strings; /* as given, so that a repeat needs no cleaning */
	struct intern files;
	struct intern stacks;
	struct intern markers;
	VEC(uint32_t) marker_frames;
	uint32_t frames;
	uint32_t threads;
	uint32_t objects;
};

struct recorder *recorder_new(int fd)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->spool = (struct spool){ fd, -1 };
	recorder->codec.out = &recorder->fields;
	intern_string(&recorder->strings, "");
	return recorder;
}

struct spool recorder_close(struct recorder *recorder)
{
	struct spool spool = recorder->spool;

	vec_free(&recorder->entries);
	vec_free(&recorder->fields);
	intern_free(&recorder->strings);
	intern_free(&recorder->files);
	intern_free(&recorder->stacks);
	intern_free(&recorder->markers);
	vec_free(&recorder->marker_frames);
	free(recorder);
	return spool;
}

static void move_to_memory(struct recorder *recorder)
{
	int *fd = recorder->offset ? &recorder->spool.rest : &recorder->spool.file;

	recorder->failure = errno;
	/* Were this to fail too, a reader would still stop at the torn chunk. */
	(void)!ftruncate(recorder->spool.file, (off_t)recorder->offset);
	cleanup_close(fd);
	*fd = memfd_create("offcpu", MFD_CLOEXEC);
	recorder->offset = 0;
}

static bool write_packed(struct recorder *recorder, const struct buffer *packed)
{
	int fd = recorder->spool.rest >= 0 ? recorder->spool.rest : recorder->spool.file;

	if (!io_write_at(fd, packed->items, packed->count, recorder->offset))
		return false;
	recorder->offset += packed->count;
	return true;
}

static void flush(struct recorder *recorder)
{
	autovec struct buffer packed = { 0 };

	if (!recorder->chunks)
		chunk_pack_header(&packed);
	chunk_pack(&packed, recorder->chunks++, &recorder->entries);
	recorder->entries.count = 0;
	if (!write_packed(recorder, &packed) && !recorder->failure) {
		move_to_memory(recorder);
		write_packed(recorder, &packed);
	}
}

/* Makes an entry of the fields written since the last one. */
static void put(struct recorder *recorder, enum entry_tag tag)
{
	if (recorder->entries.count >= CHUNK_TARGET_BYTES)
		flush(recorder);
	buffer_varint(&recorder->entries, tag);
	buffer_sized(&recorder->entries, recorder->fields.items, recorder->fields.count);
	recorder->fields.count = 0;
}

uint32_t recorder_string(struct recorder *recorder, const char *text)
{
	size_t bytes = strnlen(text, STRING_MAX_BYTES);
	uint32_t known = intern_count(&recorder->strings);
	uint32_t id = intern_add(&recorder->strings, text, bytes);

	if (id == known) {
		autofree char *clean = text_clean(text, bytes);

		buffer_add(&recorder->fields, clean, strnlen(clean, STRING_MAX_BYTES));
		put(recorder, ENTRY_STRING);
	}
	return id;
}

uint32_t recorder_file(struct recorder *recorder, const char *path, const char *build_id)
{
	struct code_file file = { .path = recorder_string(recorder, path) };

	file.build_id = recorder_string(recorder, build_id);

	uint32_t known = intern_count(&recorder->files);
	uint32_t id = intern_add(&recorder->files, &file, sizeof(file));

	if (id == known) {
		entry_file(&recorder->codec, &file);
		put(recorder, ENTRY_FILE);
	}
	return id + 1;
}

uint32_t recorder_stack(struct recorder *recorder, uint32_t caller, uint32_t frame)
{
	struct stack stack = { caller, frame };
	uint32_t known = intern_count(&recorder->stacks);
	uint32_t id = intern_add(&recorder->stacks, &stack, sizeof(stack));

	if (id == known) {
		entry_stack(&recorder->codec, &stack);
		put(recorder, ENTRY_STACK);
	}
	return id + 1;
}

uint32_t recorder_marker(struct recorder *recorder, const char *name)
{
	uint32_t id = intern_string(&recorder->markers, name);

	if (id == recorder->marker_frames.count) {
		struct frame_names names = { .count = 1 };

		names.frame = recorder_frame(recorder, FRAME_MARKER, 0, 0);
		names.names[0].function = recorder_string(recorder, name);
		recorder_names(recorder, &names);
		vec_push(&recorder->marker_frames, names.frame);
	}
	return recorder->marker_frames.items[id];
}

uint32_t recorder_whole_frame(struct recorder *recorder, struct frame frame)
{
	entry_frame(&recorder->codec, &frame);
	put(recorder, ENTRY_FRAME);
	return recorder->frames++;
}

uint32_t recorder_frame(struct recorder *recorder, enum frame_kind kind, uint32_t file,
			uint64_t address)
{
	return recorder_whole_frame(
		recorder, (struct frame){ .kind = kind, .file = file, .address = address });
}

uint32_t recorder_thread(struct recorder *recorder, struct thread thread)
{
	entry_thread(&recorder->codec, &thread);
	put(recorder, ENTRY_THREAD);
	return recorder->threads++;
}

void recorder_replace_object(struct recorder *recorder, uint32_t id, struct object object)
{
	entry_object(&recorder->codec, &id, &object);
	put(recorder, ENTRY_OBJECT);
}

uint32_t recorder_object(struct recorder *recorder, struct object object)
{
	recorder_replace_object(recorder, NO_OBJECT, object);
	return ++recorder->objects;
}

void recorder_alias(struct recorder *recorder, uint32_t thread, uint32_t name)
{
	entry_alias(&recorder->codec, &thread, &name);
	put(recorder, ENTRY_ALIAS);
}

void recorder_command(struct recorder *recorder, uint32_t thread, uint32_t command)
{
	entry_command(&recorder->codec, &thread, &command);
	put(recorder, ENTRY_COMMAND);
}

void recorder_info(struct recorder *recorder, struct run_info info)
{
	entry_info(&recorder->codec, &info);
	put(recorder, ENTRY_INFO);
}

void recorder_names(struct recorder *recorder, struct frame_names *names)
{
	entry_names(&recorder->codec, names);
	put(recorder, ENTRY_NAMES);
}

void recorder_status(struct recorder *recorder, uint32_t thread, struct thread_status status)
{
	entry_status(&recorder->codec, &thread, &status);
	put(recorder, ENTRY_STATUS);
}

void recorder_sample(struct recorder *recorder, struct sample sample)
{
	entry_sample(&recorder->codec, &sample);
	put(recorder, ENTRY_SAMPLE);
}

void recorder_tasks(struct recorder *recorder, struct task_sample tasks)
{
	entry_tasks(&recorder->codec, &tasks);
	put(recorder, ENTRY_TASKS);
}

void recorder_note(struct recorder *recorder, const char *text)
{
	uint32_t string = recorder_string(recorder, text);

	entry_note(&recorder->codec, &string);
	put(recorder, ENTRY_NOTE);
}

void recorder_mark(struct recorder *recorder, struct mark mark)
{
	entry_mark(&recorder->codec, &mark);
	put(recorder, ENTRY_MARK);
	flush(recorder);
}

int recorder_failure(const struct recorder *recorder)
{
	return recorder->failure;
}
