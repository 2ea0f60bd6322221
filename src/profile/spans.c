#include "profile/spans.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/search.h"
#include "base/units.h"
#include "profile/rounding.h"

/* What a view leaves of one thread, in its part's own time. */
struct window {
	bool visited;
	bool hidden;
	int64_t from_ns;
	int64_t to_ns;
	int64_t offset_ns;
};

struct streamer {
	const struct profile *profile;
	const struct view *view;
	span_visitor *visit;
	void *context;
	bool with_hidden;
	struct window *windows;
};

bool view_matches_thread(const struct view *view, const char *name, uint32_t tid)
{
	char number[16];

	if (!view->threads.count)
		return true;
	snprintf(number, sizeof(number), "%u", tid);
	vec_each(pattern, &view->threads)
		if (!strcmp(*pattern, number) || !strcmp(*pattern, name) ||
		    !fnmatch(*pattern, name, 0))
			return true;
	return false;
}

bool view_has_thread(const struct view *view, const struct recording *recording,
		     const struct thread *thread)
{
	const struct alias *aliases = recording->aliases.items;

	for (uint32_t i = thread->alias; i; i = aliases[i].earlier)
		if (view_matches_thread(view, recording_text(recording, aliases[i].name),
					thread->tid))
			return true;
	return view_matches_thread(view, recording_text(recording, thread->last.name), thread->tid);
}

bool spans_show_thread(const struct profile *profile, const struct view *view, uint32_t thread)
{
	const struct recording *recording = profile->recording;

	return view->critical_path
		       ? path_fit_of(&profile->path, thread)->on_path
		       : view_has_thread(view, recording, &recording->threads.items[thread]);
}

static bool has_event(const struct recording *recording, const char *name)
{
	vec_each(part, &recording->parts)
		for (uint32_t i = 0; i < part->info.event_count; i++)
			if (!strcmp(recording_text(recording, part->info.events[i]), name))
				return true;
	return false;
}

struct error *view_check_tasks(const struct view *view, const struct recording *recording)
{
	if (!view->tasks || recording_has_tasks(recording))
		return NULL;
	return error_hint(error_new("--tasks: %s no goroutines", recording->parts.count == 1
									 ? "the recording has"
									 : "the recordings have"),
			  "Only Go programs have them. Leave out --tasks to see the threads.");
}

struct error *view_check(const struct view *view, const struct recording *recording)
{
	TRY(view_check_tasks(view, recording));
	if (view->weight == WEIGHT_EVENT && !has_event(recording, view->event))
		return error_hint(
			error_new("--weight: the recording has no event '%s'", view->event),
			"Use time or waits, or record with -e cpu-clock,%s.", view->event);
	if (view->from_ns && view->from_ns >= recording->duration_ns)
		return error_new("--from %s is after the end of the recording, at %s",
				 units_duration((double)view->from_ns).text,
				 units_duration((double)recording->duration_ns).text);
	return NULL;
}

double span_weight(const struct recording *recording, const struct view *view,
		   const struct span *span)
{
	if (view->weight == WEIGHT_TIME)
		return span->ns;
	if (view->weight == WEIGHT_WAITS)
		return span->waits;
	return strcmp(recording_text(recording, span->event), view->event)
		       ? 0
		       : (double)span->occurrences;
}

static bool shows_state(const struct streamer *streamer, uint32_t state)
{
	return streamer->view->states & 1U << state;
}

static bool hides_wait(const struct view *view, const struct sample *wait)
{
	uint64_t length_ns = (uint64_t)(wait->end_ns - wait->start_ns);

	return length_ns < view->min_wait_ns || length_ns > view->max_wait_ns;
}

/* The path goes on through the waker of a sampled wait, so that wait itself is never on it. */
static void visit_on_path(const struct streamer *streamer, const struct span *span)
{
	const struct path *path = &streamer->profile->path;
	const struct stretch *all = path->stretches.items;
	uint32_t lineage = path->lineages[span->thread];
	/* Time that has neither a wait nor an event is what the fit left over. */
	double fit = span->wait || span->event ? path->fits[lineage].scale : 1;
	struct wait_part whole = { span->start_ns, span->end_ns, span->ns };
	size_t i = SEARCH_FIRST(n, path->stretches.count,
				all[n].lineage > lineage || (all[n].lineage == lineage &&
							     all[n].to_ns >= whole.start_ns));

	if (span->estimated && span_waking_thread(span) != NO_THREAD)
		return;
	for (; i < path->stretches.count && all[i].lineage == lineage &&
	       all[i].from_ns < whole.end_ns;
	     i++) {
		struct wait_part part = profile_clip(whole, all[i].from_ns, all[i].to_ns);
		struct span piece = *span;

		if (part.ns <= 0 && whole.end_ns > whole.start_ns)
			continue;
		piece.start_ns = part.start_ns;
		piece.end_ns = part.end_ns;
		piece.estimated |= all[i].scale != 1;
		piece.ns =
			part.ns * all[i].scale * (piece.estimated ? fit * path->estimate_scale : 1);
		piece.waits *= all[i].scale * (whole.ns > 0 ? part.ns / whole.ns : 1);
		piece.occurrences = round_weight((double)span->occurrences * all[i].scale);
		streamer->visit(streamer->context, &piece);
	}
}

static bool hides_name(const struct streamer *streamer, const struct span *span)
{
	const struct recording *recording = streamer->profile->recording;
	const struct thread *thread = &recording->threads.items[span->thread];

	return thread->alias && !span->tasks && !streamer->view->critical_path &&
	       !view_matches_thread(streamer->view, recording_text(recording, span->name),
				    thread->tid);
}

static void emit(const struct streamer *streamer, struct span *span, struct wait_part part)
{
	const struct window *window = &streamer->windows[span->thread];

	span->start_ns = part.start_ns + window->offset_ns;
	span->end_ns = part.end_ns + window->offset_ns;
	span->ns = part.ns;
	if (!span->wait && !span->event)
		span->name = streamer->profile->recording->threads.items[span->thread].last.name;
	span->hidden = window->hidden || hides_name(streamer, span) ||
		       !shows_state(streamer, span->state) ||
		       (span->idle && streamer->view->hide_idle) ||
		       (span->wait && hides_wait(streamer->view, span->wait));
	if (span->hidden && !streamer->with_hidden)
		return;
	if (streamer->view->critical_path)
		visit_on_path(streamer, span);
	else
		streamer->visit(streamer->context, span);
}

/* Only the length of the throttled part is known, so it is put first. */
static void stream_runnable(const struct streamer *streamer, struct span *span,
			    struct wait_part whole)
{
	const struct sample *wait = span->wait;
	int64_t freed_ns = wait->woken_ns + (int64_t)wait->throttled_ns;
	const struct wait_part parts[] = { profile_clip(whole, INT64_MIN, freed_ns),
					   profile_clip(whole, freed_ns, INT64_MAX) };
	const enum reason reasons[] = { REASON_THROTTLED, wait->flags & WAITED_PREEMPTED
								  ? REASON_PREEMPTED
								  : REASON_WOKEN };

	span->state = STATE_RUNNABLE;
	span->idle = span->lock = false;
	span->why = EVIDENCE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].end_ns == parts[i].start_ns)
			continue;
		span->reason = reasons[i];
		span->object = reasons[i] == REASON_THROTTLED ? NO_OBJECT : wait->rival;
		emit(streamer, span, parts[i]);
		span->waits = 0;
	}
}

static void stream_wait(const struct streamer *streamer, const struct sample *wait)
{
	const struct thread_weights *weights = &streamer->profile->threads[wait->thread];
	const struct window *window = &streamer->windows[wait->thread];

	if (wait->end_ns <= window->from_ns || wait->start_ns >= window->to_ns)
		return;

	struct weighed_wait weighed = profile_weigh_wait(wait, window->from_ns, window->to_ns);
	struct span span = {
		.thread = wait->thread,
		.name = recording_name_then(streamer->profile->recording, wait->thread, wait->name),
		.stack = wait->stack ?: streamer->profile->recording->unsampled_stack,
		.state = wait->state,
		.waits = weighed.count,
		.estimated = weighed.estimated,
		.wait = wait,
	};

	if (weighed.estimated) {
		weighed.blocked.ns *= weights->scale[wait->state];
		weighed.runnable.ns *= weights->scale[STATE_RUNNABLE];
		span.waits *= weights->waits_scale;
	}
	/* A wait counts once, in the first of its two parts that is shown. */
	if (wait->state != STATE_RUNNABLE) {
		const struct wait_judge *judge = &streamer->profile->judge;
		struct wait_verdict verdict =
			judge->judge ? judge->judge(judge->context, wait)
				     : (struct wait_verdict){ .reason = REASON_OTHER };

		span.reason = verdict.reason;
		span.idle = verdict.idle;
		span.lock = verdict.lock;
		span.why = verdict.why;
		span.object = verdict.without_object ? NO_OBJECT : wait->object;
		emit(streamer, &span, weighed.blocked);
		if (shows_state(streamer, wait->state))
			span.waits = 0;
	}
	stream_runnable(streamer, &span, weighed.runnable);
}

static void stream_event(const struct streamer *streamer, const struct sample *sample)
{
	const struct window *window = &streamer->windows[sample->thread];
	const struct part *part = recording_part_of(streamer->profile->recording, sample->thread);
	double scale =
		sample->event ? 0 : streamer->profile->threads[sample->thread].scale[STATE_RUNNING];
	struct span span = {
		.thread = sample->thread,
		.name = recording_name_then(streamer->profile->recording, sample->thread,
					    sample->name),
		.stack = sample->stack ?: streamer->profile->recording->unsampled_stack,
		.state = STATE_RUNNING,
		.estimated = true,
		.event = part->info.events[sample->event],
		.occurrences = sample->amount,
	};

	if (sample->start_ns >= window->from_ns && sample->start_ns <= window->to_ns)
		emit(streamer, &span,
		     (struct wait_part){ sample->start_ns, sample->start_ns,
					 (double)sample->amount * scale });
}

/* Time of which only the total is known is spread evenly. */
static void stream_spread(const struct streamer *streamer, struct span span, struct wait_part whole)
{
	const struct window *window = &streamer->windows[span.thread];
	struct wait_part part = profile_clip(whole, window->from_ns, window->to_ns);

	whole.ns = span.waits;
	span.waits = profile_clip(whole, window->from_ns, window->to_ns).ns;
	span.estimated = true;
	span.reason = span.state == STATE_RUNNING ? REASON_NONE : REASON_OTHER;
	if (part.ns > 0 || span.waits > 0)
		emit(streamer, &span, part);
}

static void stream_sample(void *context, const struct sample *sample)
{
	const struct streamer *streamer = context;
	const struct profile *profile = streamer->profile;

	if (!streamer->windows[sample->thread].visited)
		return;
	if (sample->kind == SAMPLE_WAIT) {
		stream_wait(streamer, sample);
	} else if (sample->kind == SAMPLE_EVENT) {
		stream_event(streamer, sample);
	} else if (!streamer->view->critical_path) {
		const struct thread_weights *weights = &profile->threads[sample->thread];
		double scale = weights->lost_scale[sample->state];
		double waits = (double)sample->amount * weights->lost_waits_per_ns;

		stream_spread(streamer,
			      (struct span){ sample->thread, profile->recording->lost_stack,
					     .state = sample->state, .waits = waits },
			      (struct wait_part){ sample->start_ns, sample->end_ns,
						  (double)sample->amount * scale });
	}
}

static void stream_remainder(const struct streamer *streamer, uint32_t index)
{
	const struct recording *recording = streamer->profile->recording;
	const struct thread_weights *weights = &streamer->profile->threads[index];
	const struct thread *thread = &recording->threads.items[index];
	struct wait_part life = { thread->start_ns, thread->last.at_ns, 0 };
	int longest = STATE_RUNNABLE;

	for (int state = STATE_SLEEPING; state < STATE_COUNT; state++)
		if (weights->unsampled_ns[state] > weights->unsampled_ns[longest])
			longest = state;
	for (int state = 0; state < STATE_COUNT; state++) {
		struct span span = { index, recording->lost_stack, .state = state };

		life.ns = weights->lost_ns[state];
		stream_spread(streamer, span, life);

		/* Waits that went unsampled were short. */
		if (state != STATE_RUNNING && streamer->view->min_wait_ns)
			continue;
		span.stack = recording->unsampled_stack;
		span.waits = state == longest ? weights->unsampled_waits : 0;
		life.ns = weights->unsampled_ns[state];
		stream_spread(streamer, span, life);
	}
}

/* On the path, time without a stack takes the state and marker that most of the thread's has. */
static void stream_path_remainder(const struct streamer *streamer, uint32_t index)
{
	const struct profile *profile = streamer->profile;
	const struct thread_weights *weights = &profile->threads[index];
	const struct thread *thread = &profile->recording->threads.items[index];
	struct span span = { index, profile->recording->unsampled_stack, .state = STATE_RUNNING };
	double share = path_fit_of(&profile->path, index)->unsampled, most_ns = 0;

	for (int state = 0; state < STATE_COUNT; state++) {
		/* A SAMPLE_LOST may account for all of the state's time. */
		double lost_ns = weights->lost_scale[state] > 0 ? (double)thread->last.ns[state]
								: weights->lost_ns[state];

		if (MAX(lost_ns, weights->unsampled_ns[state]) <= most_ns)
			continue;
		most_ns = MAX(lost_ns, weights->unsampled_ns[state]);
		span.state = state;
		span.stack = most_ns > lost_ns ? profile->recording->unsampled_stack
					       : profile->recording->lost_stack;
	}
	stream_spread(
		streamer, span,
		(struct wait_part){ thread->start_ns, thread->last.at_ns,
				    share * (double)(thread->last.at_ns - thread->start_ns) });
}

/* Goroutines outlive any one thread, and belong to none, so they go by their process. */
static struct window window_of_tasks(const struct streamer *streamer, uint32_t index)
{
	const struct recording *recording = streamer->profile->recording;
	const struct thread *thread = &recording->threads.items[index];
	const struct part *part = recording_part_of(recording, index);
	const struct view *view = streamer->view;

	return (struct window){
		.hidden = !view_matches_thread(view, recording_text(recording, thread->last.name),
					       thread->pid),
		.from_ns = view->from_ns - part->offset_ns,
		.to_ns = MIN(part->duration_ns, view->to_ns - part->offset_ns),
		.offset_ns = part->offset_ns,
	};
}

static void stream_tasks(void *context, const struct task_sample *tasks)
{
	const struct streamer *streamer = context;
	const struct profile *profile = streamer->profile;
	const struct window *window = &streamer->windows[tasks->thread];
	struct wait_part part = profile_clip(
		(struct wait_part){ tasks->start_ns, tasks->end_ns, (double)tasks->ns },
		window->from_ns, window->to_ns);
	struct wait_verdict verdict = profile->task_verdicts
					      ? profile->task_verdicts[tasks->kind]
					      : (struct wait_verdict){ .reason = REASON_OTHER };
	struct span span = {
		.thread = tasks->thread,
		.stack = profile->recording->task_stacks.items[tasks->kind],
		.state = tasks->state,
		.estimated = true,
		.reason = verdict.reason,
		.idle = verdict.idle,
		.lock = verdict.lock,
		.why = verdict.why,
		.object = tasks->object,
		.tasks = tasks,
	};

	if (part.ns > 0)
		emit(streamer, &span, part);
}

static struct error *stream(struct streamer streamer)
{
	const struct recording *recording = streamer.profile->recording;
	const struct view *view = streamer.view;
	autofree struct window *windows = xcalloc(recording->threads.count, sizeof(*windows));

	streamer.windows = windows;
	if (view->tasks) {
		for (uint32_t i = 0; i < recording->threads.count; i++)
			windows[i] = window_of_tasks(&streamer, i);
		return recording_each_task(recording, stream_tasks, &streamer);
	}
	for (uint32_t i = 0; i < recording->threads.count; i++) {
		const struct thread *thread = &recording->threads.items[i];
		struct window *window = &windows[i];

		window->offset_ns = recording_part_of(recording, i)->offset_ns;
		window->from_ns = MAX(thread->start_ns, view->from_ns - window->offset_ns);
		window->to_ns = MIN(thread->last.at_ns, view->to_ns - window->offset_ns);
		window->hidden = !spans_show_thread(streamer.profile, view, i);
		window->visited = window->from_ns <= window->to_ns &&
				  (!window->hidden || streamer.with_hidden);
	}
	TRY(recording_each_sample(recording, stream_sample, &streamer));
	for (uint32_t i = 0; i < recording->threads.count; i++)
		if (windows[i].visited)
			(view->critical_path ? stream_path_remainder : stream_remainder)(&streamer,
											 i);
	return NULL;
}

struct error *spans_each(const struct profile *profile, const struct view *view,
			 span_visitor *visit, void *context)
{
	return stream((struct streamer){ profile, view, visit, context, .with_hidden = false });
}

struct error *spans_each_with_hidden(const struct profile *profile, const struct view *view,
				     span_visitor *visit, void *context)
{
	return stream((struct streamer){ profile, view, visit, context, .with_hidden = true });
}
