#include "recording/entry.h"

#include "bpf/weight.h"

/* In version 1, what stands in the place of an open wait's size. No wait is that short. */
#define WAIT_FILLS_THE_ENTRY 1

/* Reading runs once a pass for every sample, so it is inlined and writing is not. */
static __attribute__((noinline)) void put_number(struct buffer *out, uint64_t value)
{
	buffer_varint(out, value);
}

/* Writes the value and returns it, or reads one. Anything over `most` is damage. */
static inline __attribute__((always_inline)) uint64_t number(struct codec *codec, uint64_t value,
							     uint64_t most)
{
	if (codec->out) {
		put_number(codec->out, MIN(value, most));
		return value;
	}
	value = cursor_varint(&codec->in);
	if (value <= most)
		return value;
	cursor_fail(&codec->in);
	return 0;
}

#define FIELD(field, most) ((field) = (__typeof__(field))number(codec, field, most))

/* Fields are only ever added at an entry's end, so an older file's entry just stops sooner. */
static bool has_more(const struct codec *codec)
{
	return codec->out || codec->in.left;
}

/* A kind from `count` on is a later release's, and is read as `stand_in`. */
static uint32_t kind(struct codec *codec, uint32_t value, uint32_t count, uint32_t stand_in)
{
	FIELD(value, UINT32_MAX);
	if (value < count)
		return value;
	codec->met_unknown_kind = true;
	return stand_in;
}

static void signed_time(struct codec *codec, int64_t *ns)
{
	uint64_t zigzag =
		number(codec, (uint64_t)*ns << 1 ^ (uint64_t)(*ns >> 63), 2 * TIME_MAX_NS);

	*ns = (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
}

static void time_after(struct codec *codec, int64_t *ns, int64_t earlier_ns)
{
	*ns = earlier_ns + (int64_t)number(codec, (uint64_t)MAX(*ns - earlier_ns, 0), TIME_MAX_NS);
}

static void id(struct codec *codec, uint32_t *value, struct id_range range)
{
	FIELD(*value, UINT32_MAX);
	if (codec->out)
		return;
	if (*value >= range.count)
		cursor_fail(&codec->in);
	*value = codec->in.failed ? 0 : range.first + *value;
}

static void string(struct codec *codec, uint32_t *value)
{
	id(codec, value, (struct id_range){ 0, codec->string_count });
	if (!codec->out)
		*value = codec->strings[*value];
}

/* For the tables whose item 0 is built in, and is the same in every file. */
static void id_or_zero(struct codec *codec, uint32_t *value, struct id_range range)
{
	id(codec, value, (struct id_range){ 0, range.count + 1 });
	if (!codec->out && *value)
		*value += range.first - 1;
}

void entry_info(struct codec *codec, struct run_info *info)
{
	FIELD(info->began_unix_ns, INT64_MAX);
	FIELD(info->sample_interval_ns, TIME_MAX_NS);
	string(codec, &info->target);
	string(codec, &info->host);
	string(codec, &info->kernel);
	string(codec, &info->machine);
	string(codec, &info->boot_id);
	string(codec, &info->recorder);
	string(codec, &info->resume_hook);
	FIELD(info->event_count, EVENTS_MAX);
	for (uint32_t i = 0; i < info->event_count; i++)
		string(codec, &info->events[i]);
	FIELD(info->label_count, LABELS_MAX);
	for (uint32_t i = 0; i < info->label_count; i++) {
		string(codec, &info->labels[i][0]);
		string(codec, &info->labels[i][1]);
	}
	if (has_more(codec))
		FIELD(info->launched_pid, INT32_MAX);
}

void entry_file(struct codec *codec, struct code_file *file)
{
	string(codec, &file->path);
	string(codec, &file->build_id);
}

void entry_frame(struct codec *codec, struct frame *frame)
{
	frame->kind = kind(codec, frame->kind, FRAME_KIND_COUNT, FRAME_JIT);
	id_or_zero(codec, &frame->file, codec->files);
	FIELD(frame->address, UINT64_MAX);
	if (has_more(codec))
		FIELD(frame->is_interpreter, 1);
}

void entry_names(struct codec *codec, struct frame_names *names)
{
	id(codec, &names->frame, codec->frames);
	FIELD(names->count, FRAME_MAX_NAMES);
	if (!names->count)
		FIELD(names->function_start, UINT64_MAX);
	for (uint32_t i = 0; i < names->count; i++) {
		string(codec, &names->names[i].function);
		string(codec, &names->names[i].source);
		FIELD(names->names[i].line, UINT32_MAX);
	}
}

void entry_stack(struct codec *codec, struct stack *stack)
{
	id_or_zero(codec, &stack->caller, codec->stacks);
	id(codec, &stack->frame, codec->frames);
}

void entry_thread(struct codec *codec, struct thread *thread)
{
	FIELD(thread->pid, INT32_MAX);
	FIELD(thread->tid, INT32_MAX);
	FIELD(thread->parent_pid, INT32_MAX);
	FIELD(thread->identity, UINT64_MAX);
	time_after(codec, &thread->start_ns, 0);
	if (has_more(codec))
		FIELD(thread->creator_tid, INT32_MAX);
}

void entry_command(struct codec *codec, uint32_t *thread, uint32_t *command)
{
	id(codec, thread, codec->threads);
	string(codec, command);
}

void entry_alias(struct codec *codec, uint32_t *thread, uint32_t *name)
{
	id(codec, thread, codec->threads);
	string(codec, name);
}

void entry_object(struct codec *codec, uint32_t *replaced, struct object *object)
{
	id_or_zero(codec, replaced, codec->objects);
	object->kind = kind(codec, object->kind, OBJECT_KIND_COUNT, OBJECT_OTHER);
	string(codec, &object->name);
	string(codec, &object->symbol);
	FIELD(object->pid, INT32_MAX);
	FIELD(object->many, 1);
}

static void waker_fields(struct codec *codec, struct waker *waker)
{
	bool profiled = codec->out && waker->kind == WAKER_THREAD && waker->thread != NO_THREAD;

	waker->kind = kind(codec, waker->kind, WAKER_KIND_COUNT, WAKER_THREAD);
	if (waker->kind != WAKER_NONE)
		id_or_zero(codec, &waker->stack, codec->stacks);
	if (waker->kind == WAKER_THREAD)
		FIELD(profiled, 1);
	if (profiled) {
		id(codec, &waker->thread, codec->threads);
		return;
	}
	waker->thread = NO_THREAD;
	if (waker->kind == WAKER_THREAD)
		string(codec, &waker->name);
}

static void wait_fields(struct codec *codec, struct sample *wait)
{
	id_or_zero(codec, &wait->stack, codec->stacks);
	signed_time(codec, &wait->start_ns);
	time_after(codec, &wait->woken_ns, wait->start_ns);
	time_after(codec, &wait->end_ns, wait->woken_ns);
	FIELD(wait->state, STATE_COUNT - 1);
	wait->flags = number(codec, wait->flags, UINT64_MAX) & WAITED_ALL_FLAGS;
	FIELD(wait->threshold_ns, THRESHOLD_MAX_NS);
	FIELD(wait->throttled_ns, (uint64_t)(wait->end_ns - wait->woken_ns));
	waker_fields(codec, &wait->waker);
	if (!codec->out && wait->state == STATE_RUNNING)
		cursor_fail(&codec->in);
	if (!has_more(codec))
		return;
	id_or_zero(codec, &wait->object, codec->objects);
	id_or_zero(codec, &wait->rival, codec->objects);
	FIELD(wait->holder.tid, INT32_MAX);
	if (wait->holder.tid)
		string(codec, &wait->holder.name);
	if (!has_more(codec))
		return;
	string(codec, &wait->name);
	if (wait->waker.thread != NO_THREAD)
		string(codec, &wait->waker.name);
}

/* The size comes first, so that both the wait and the status around it can gain fields. */
static void write_open_wait(struct codec *codec, struct thread_status *status)
{
	autovec struct buffer fields = { 0 };

	if (status->has_open_wait)
		wait_fields(&(struct codec){ .out = &fields }, &status->open_wait);
	buffer_sized(codec->out, fields.items, fields.count);
}

static void read_open_wait(struct codec *codec, struct thread_status *status)
{
	uint64_t bytes = cursor_varint(&codec->in);
	struct cursor rest = codec->in;

	status->has_open_wait = bytes;
	if (!bytes)
		return;
	codec->in = cursor_part(&rest, bytes == WAIT_FILLS_THE_ENTRY ? rest.left : bytes);
	wait_fields(codec, &status->open_wait);
	if (!codec->in.failed)
		codec->in = rest;
}

void entry_status(struct codec *codec, uint32_t *thread, struct thread_status *status)
{
	id(codec, thread, codec->threads);
	string(codec, &status->name);
	time_after(codec, &status->at_ns, 0);
	FIELD(status->ended, 1);
	FIELD(status->state, STATE_COUNT - 1);
	FIELD(status->waits, TIME_MAX_NS);
	for (int state = 0; state < STATE_COUNT; state++)
		FIELD(status->ns[state], TIME_MAX_NS);
	status->open_wait.thread = *thread;
	if (codec->out)
		write_open_wait(codec, status);
	else
		read_open_wait(codec, status);
}

void entry_sample_kind(struct codec *codec)
{
	kind(codec, 0, SAMPLE_KIND_COUNT, SAMPLE_KIND_COUNT);
}

bool entry_sample(struct codec *codec, struct sample *sample)
{
	sample->kind = kind(codec, sample->kind, SAMPLE_KIND_COUNT, SAMPLE_KIND_COUNT);
	if (sample->kind == SAMPLE_KIND_COUNT)
		return false;
	id(codec, &sample->thread, codec->threads);
	if (sample->kind == SAMPLE_WAIT) {
		wait_fields(codec, sample);
		return true;
	}
	time_after(codec, &sample->start_ns, 0);
	FIELD(sample->amount, TIME_MAX_NS);
	if (sample->kind == SAMPLE_LOST) {
		time_after(codec, &sample->end_ns, sample->start_ns);
		FIELD(sample->state, STATE_COUNT - 1);
	} else {
		sample->end_ns = sample->start_ns;
		id_or_zero(codec, &sample->stack, codec->stacks);
		id(codec, &sample->event, (struct id_range){ 0, codec->event_count });
		if (has_more(codec))
			string(codec, &sample->name);
		if (has_more(codec))
			FIELD(sample->halvings, 31);
	}
	sample->woken_ns = sample->end_ns;
	return true;
}

void entry_note(struct codec *codec, uint32_t *text)
{
	string(codec, text);
}

void entry_tasks(struct codec *codec, struct task_sample *tasks)
{
	id(codec, &tasks->thread, codec->threads);
	id_or_zero(codec, &tasks->stack, codec->stacks);
	id_or_zero(codec, &tasks->creator, codec->stacks);
	string(codec, &tasks->reason);
	FIELD(tasks->state, STATE_COUNT - 1);
	time_after(codec, &tasks->start_ns, 0);
	time_after(codec, &tasks->end_ns, tasks->start_ns);
	FIELD(tasks->count, UINT32_MAX);
	FIELD(tasks->ns, TIME_MAX_NS);
	FIELD(tasks->arrived, tasks->count);
	FIELD(tasks->born, tasks->count);
	id_or_zero(codec, &tasks->object, codec->objects);
}

void entry_mark(struct codec *codec, struct mark *mark)
{
	time_after(codec, &mark->at_ns, 0);
	FIELD(mark->final, 1);
	string(codec, &mark->sampler);
	FIELD(mark->lost_records, TIME_MAX_NS);
	FIELD(mark->lost_samples, TIME_MAX_NS);
	FIELD(mark->throttles, TIME_MAX_NS);
	FIELD(mark->untracked_threads, TIME_MAX_NS);
	FIELD(mark->overflow_threads, TIME_MAX_NS);
	if (!has_more(codec))
		return;
	FIELD(mark->skipped_hooks, TIME_MAX_NS);
	FIELD(mark->unseen_wakeups, TIME_MAX_NS);
	if (!has_more(codec))
		return;
	FIELD(mark->skipped_children, TIME_MAX_NS);
	mark->ending = kind(codec, mark->ending, ENDING_COUNT, ENDING_UNKNOWN);
}
