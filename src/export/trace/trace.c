/* A timeline in Chrome's trace event format. Each event is written as its span streams by. */
#include "export/trace/trace.h"
#include "base/json.h"
#include "export/trace/tracks.h"
#include "profile/labels.h"
#include "profile/rounding.h"

/* Times are whole nanoseconds, so a slice this short cannot partly overlap another. */
#define WAKE_SLICE_NS 1

struct writer {
	struct json *json;
	const struct report *report;
	struct tracks tracks;
	struct flame names; /* holds the labeller's labels, and no stacks */
	struct labeller labeller;
	label_list stack;
	struct intern stranger_names; /* of the wakers that have no thread's track, in tid order */
	uint64_t arrows;
};

/* The format counts in microseconds. */
static void write_time(struct json *json, const char *key, int64_t ns)
{
	json_thousandths(json, key, (uint64_t)MAX(ns, 0));
}

/* Leaves the event's object open. */
static void begin_event(struct json *json, const char *phase, const char *category,
			const char *name, const struct track *track, int64_t at_ns)
{
	json_object(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "cat", category);
	json_string(json, "name", name);
	json_uint(json, "pid", track->pid);
	json_uint(json, "tid", track->tid);
	write_time(json, "ts", at_ns);
}

static void end_args_and_event(struct json *json)
{
	json_end(json);
	json_end(json);
}

static void write_name(struct writer *writer, const char *what, const struct track *track,
		       const char *name)
{
	begin_event(writer->json, "M", "__metadata", what, track, 0);
	json_object(writer->json, "args");
	json_string(writer->json, "name", name);
	if (track->latest) {
		json_uint(writer->json, "real_pid", track->latest->pid);
		json_uint(writer->json, "real_tid", track->latest->tid);
	}
	end_args_and_event(writer->json);
}

static bool has_several_hosts(const struct report *report)
{
	vec_each(part, &report->recording->parts)
		if (part->info.host != report_info(report)->host)
			return true;
	return false;
}

static void write_track_names(struct writer *writer)
{
	const struct recording *recording = writer->report->recording;
	bool several_hosts = has_several_hosts(writer->report);

	vec_each(track, &writer->tracks.all) {
		const char *name = report_thread_name(writer->report, track->latest->last.name);
		uint32_t host = recording->parts.items[track->latest->part].info.host;

		write_name(writer, "thread_name", track, name);
		if (!track->leads)
			continue;
		if (track->latest->command)
			name = recording_text(recording, track->latest->command);

		autofree char *process =
			several_hosts ? xasprintf("%s on %s", name, recording_text(recording, host))
				      : xstrdup(name);

		write_name(writer, "process_name", track, process);
	}
}

/* Instants, because viewers show those on the timeline and hide metadata. */
static void write_notes(struct writer *writer)
{
	vec_each(note, &writer->report->notes) {
		begin_event(writer->json, "i", "note", *note, &(struct track){ 0 },
			    writer->report->view->from_ns);
		json_string(writer->json, "s", "g");
		json_end(writer->json);
	}
}

/* "sleeping in read": the innermost user frame says what the thread asked for. */
static char *slice_name(const struct writer *writer, enum thread_state state)
{
	vec_each(label, &writer->stack) {
		uint32_t kind = flame_label(&writer->names, *label)->kind;

		if (state != STATE_RUNNABLE && (kind == FLAME_USER || kind == FLAME_JIT))
			return xasprintf("%s in %s", state_name(state),
					 flame_label_name(&writer->names, *label));
	}
	return xstrdup(state_name(state));
}

/* Leaves the arguments' object open. */
static void begin_args_with_stack(struct writer *writer)
{
	json_object(writer->json, "args");
	json_array(writer->json, "stack");
	for (size_t i = writer->stack.count; i--;)
		json_string(writer->json, NULL,
			    flame_label_name(&writer->names, writer->stack.items[i]));
	json_end(writer->json);
}

static void write_object(struct writer *writer, const struct span *span)
{
	const struct object *object = recording_object(writer->report->recording, span->object);
	const struct holder *holder = &span->wait->holder;

	if (span->object != NO_OBJECT) {
		json_string(writer->json, "object", report_text(writer->report, object->name));
		json_string(writer->json, "object_kind", object_kind_name(object->kind));
	}
	if (holder->tid && span->state != STATE_RUNNABLE) {
		json_string(writer->json, "holder",
			    report_thread_name(writer->report, holder->name));
		json_uint(writer->json, "holder_tid", holder->tid);
	}
}

static void write_slice_args(struct writer *writer, const struct span *span)
{
	const struct waker *waker = span_waker(span);
	struct json *json = writer->json;

	begin_args_with_stack(writer);
	json_string(json, "reason", reason_name(span->reason));
	write_object(writer, span);
	if (waker)
		json_string(json, "waker", waker_name(writer->report->recording, waker));
	if (span->estimated) {
		json_bool(json, "sampled", true);
		json_uint(json, "stands_for_ns", round_weight(span->ns));
	}
	if (span->wait->flags & WAITED_OPEN)
		json_bool(json, "unfinished", true);
	json_end(json);
}

/* Interrupts, and threads outside the view, share a made-up process with a track for each name. */
static struct track stranger_track(struct writer *writer, const char *name)
{
	uint32_t pid = writer->tracks.next_spare_id;
	size_t size = strlen(name) + 1;
	bool is_new = intern_find(&writer->stranger_names, name, size) == INTERN_NONE;
	uint32_t index = intern_add(&writer->stranger_names, name, size);
	struct track track = { .pid = pid, .tid = pid + 1 + index };

	if (is_new && !index)
		write_name(writer, "process_name", &track, "[wakers]");
	if (is_new)
		write_name(writer, "thread_name", &track, *name ? name : "[unnamed]");
	return track;
}

static struct track waker_track(struct writer *writer, const struct waker *waker)
{
	if (waker->kind == WAKER_THREAD && waker->thread != NO_THREAD &&
	    writer->tracks.placements[waker->thread].placed)
		return *tracks_of(&writer->tracks, waker->thread);
	return stranger_track(writer, waker_name(writer->report->recording, waker));
}

/*
 * Perfetto drops a flow that starts outside a slice, and draws it from whichever of its two slices
 * starts first. So the waker gets a slice that ends as the runnable one begins.
 */
static void write_arrow(struct writer *writer, const struct span *runnable)
{
	const struct waker *waker = &runnable->wait->waker;
	struct track from = waker_track(writer, waker);
	int64_t wake_ns = runnable->start_ns - WAKE_SLICE_NS;

	writer->stack.count = 0;
	labeller_add_stack(&writer->labeller, waker->stack, &writer->stack);
	begin_event(writer->json, "X", "wakeup", "wakes", &from, wake_ns);
	write_time(writer->json, "dur", WAKE_SLICE_NS);
	begin_args_with_stack(writer);
	end_args_and_event(writer->json);

	writer->arrows++;
	begin_event(writer->json, "s", "wakeup", "wake-up", &from, wake_ns);
	json_uint(writer->json, "id", writer->arrows);
	json_end(writer->json);
	begin_event(writer->json, "f", "wakeup", "wake-up",
		    tracks_of(&writer->tracks, runnable->thread), runnable->start_ns);
	json_uint(writer->json, "id", writer->arrows);
	json_string(writer->json, "bp", "e");
	json_end(writer->json);
}

static bool starts_with_wake_up(const struct writer *writer, const struct span *span)
{
	int64_t offset_ns = recording_part_of(writer->report->recording, span->thread)->offset_ns;

	return span->state == STATE_RUNNABLE && span->wait->state != STATE_RUNNABLE &&
	       span->wait->waker.kind != WAKER_NONE && span->start_ns >= WAKE_SLICE_NS &&
	       span->start_ns == span->wait->woken_ns + offset_ns;
}

static void write_wait(struct writer *writer, const struct span *span)
{
	struct placement *placement = &writer->tracks.placements[span->thread];
	/* Perfetto drops a slice that partly overlaps another. */
	int64_t start_ns = MAX(span->start_ns, placement->free_from_ns);

	if (span->end_ns <= start_ns)
		return;
	placement->free_from_ns = span->end_ns;
	writer->stack.count = 0;
	labeller_add_stack(&writer->labeller, span->stack, &writer->stack);

	autofree char *name = slice_name(writer, span->state);

	begin_event(writer->json, "X", state_name(span->state), name,
		    tracks_of(&writer->tracks, span->thread), start_ns);
	write_time(writer->json, "dur", span->end_ns - start_ns);
	write_slice_args(writer, span);
	json_end(writer->json);
	if (start_ns == span->start_ns && starts_with_wake_up(writer, span))
		write_arrow(writer, span);
}

/* Lost time has a total but no exact place, so it cannot be a slice. */
static void write_loss(struct writer *writer, const struct span *span)
{
	begin_event(writer->json, "i", "lost", MARKER_LOST,
		    tracks_of(&writer->tracks, span->thread), span->start_ns);
	json_string(writer->json, "s", "t");
	json_object(writer->json, "args");
	json_string(writer->json, "state", state_name(span->state));
	json_uint(writer->json, "lost_ns", round_weight(span->ns));
	write_time(writer->json, "until_ts", span->end_ns);
	end_args_and_event(writer->json);
}

static void write_span(void *context, const struct span *span)
{
	struct writer *writer = context;

	if (span->wait)
		write_wait(writer, span);
	else if (span->stack == writer->report->recording->lost_stack)
		write_loss(writer, span);
}

static int earliest_first(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(b->to_ns, a->to_ns);
}

/* Running time has no slices, so only a track of its own can show all of the path. */
static void write_path(struct writer *writer, const struct path *path)
{
	uint32_t id = writer->tracks.next_spare_id++;
	struct track track = { .pid = id, .tid = id };
	autovec VEC(struct stretch) steps = { 0 };
	int64_t reached_ns = INT64_MIN;

	write_name(writer, "process_name", &track, "[critical path]");
	write_name(writer, "thread_name", &track, "[critical path]");
	vec_each(stretch, &path->stretches)
		vec_push(&steps, *stretch);
	vec_sort(&steps, earliest_first);
	vec_each(step, &steps) {
		const struct thread *thread =
			&writer->report->recording->threads.items[path->fits[step->lineage].thread];

		/*
		 * What a sampled wait leads to lies within the stretch of the thread that waited.
		 */
		if (step->from_ns < reached_ns)
			continue;
		reached_ns = step->to_ns;
		begin_event(writer->json, "X", "path",
			    report_thread_name(writer->report, thread->last.name), &track,
			    step->from_ns);
		write_time(writer->json, "dur", step->to_ns - step->from_ns);
		json_object(writer->json, "args");
		json_uint(writer->json, "real_pid", thread->pid);
		json_uint(writer->json, "real_tid", thread->tid);
		json_string(writer->json, "command", report_text(writer->report, thread->command));
		end_args_and_event(writer->json);
	}
}

static void write_metadata(struct json *json, const struct report *report)
{
	json_object(json, "metadata");
	json_string(json, "title", report->caption.title);
	json_string(json, "description", report->caption.subtitle);
	json_uint(json, "lost_records", report->mark.lost_records);
	json_end(json);
}

struct error *trace_write(FILE *out, const struct report *report)
{
	struct json json = { .out = out, .line_depth = 2 };
	struct writer writer = {
		.json = &json,
		.report = report,
		.labeller = { report->recording, &writer.names, .lines = report->view->lines },
	};

	flame_init(&writer.names);
	tracks_init(&writer.tracks, &report->profile, report->view);
	json_object(&json, NULL);
	json_array(&json, "traceEvents");
	write_track_names(&writer);
	write_notes(&writer);
	if (report->tally.path)
		write_path(&writer, report->tally.path);

	struct error *error = spans_each(&report->profile, report->view, write_span, &writer);

	json_end(&json);
	json_string(&json, "displayTimeUnit", "ns");
	write_metadata(&json, report);
	json_end(&json);
	vec_free(&writer.stack);
	intern_free(&writer.stranger_names);
	labeller_free(&writer.labeller);
	flame_free(&writer.names);
	tracks_free(&writer.tracks);
	return error;
}
