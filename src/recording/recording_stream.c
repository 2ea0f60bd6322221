/* Reads a recording's samples from disk, again for each pass. */
#include <errno.h>
#include <fcntl.h>

#include "recording/part_reader.h"
#include "recording/recording.h"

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

	struct task_kind kind = task_kind_of(&tasks);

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
	cleanup(part_reader_free) struct part_reader reader =
		part_reader_for(part, is_open ? part->spool.file : again);
	struct codec codec = part->ids;

	if (reader.fd < 0)
		return error_hint(error_errno(errno, "cannot open %s again", part->name),
				  "Leave the files in place until the report is written.");
	while (reader.number < part->chunks && part_reader_next(&reader) == CHUNK_READ) {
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
				return part_impossible_entry(part, reader.number - 1);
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
