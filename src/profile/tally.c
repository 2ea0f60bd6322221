#include "profile/tally.h"

#include "profile/rounding.h"

struct windowed {
	double ns[STATE_COUNT];
	double waits;
};

static void add_windowed(void *context, const struct span *span)
{
	struct windowed *thread = (struct windowed *)context + span->thread;

	thread->ns[span->state] += span->ns;
	thread->waits += span->waits;
}

static void add_thread(struct thread_tally *to, const struct thread *thread,
		       const struct part *part, const struct windowed *windowed)
{
	int64_t start_ns = thread->start_ns + part->offset_ns;

	to->start_ns = to->latest ? MIN(to->start_ns, start_ns) : start_ns;
	to->end_ns = MAX(to->end_ns, thread->last.at_ns + part->offset_ns);
	to->latest = thread;
	to->waits += windowed ? round_weight(windowed->waits) : thread->last.waits;
	for (int state = 0; state < STATE_COUNT; state++)
		to->ns[state] +=
			windowed ? round_weight(windowed->ns[state]) : thread->last.ns[state];
}

static struct error *tally_threads(const struct profile *profile, const struct view *view,
				   struct tally *tally)
{
	const struct recording *recording = profile->recording;
	cleanup(intern_free) struct intern identities = { 0 };
	autofree struct windowed *windowed = NULL;

	if (view_has_window(view)) {
		struct view window = VIEW_OF_EVERYTHING;

		window.from_ns = view->from_ns;
		window.to_ns = view->to_ns;
		windowed = xcalloc(recording->threads.count, sizeof(*windowed));
		TRY(spans_each(profile, &window, add_windowed, windowed));
	}
	for (uint32_t i = 0; i < recording->threads.count; i++) {
		const struct thread *thread = &recording->threads.items[i];
		const struct part *part = recording_part_of(recording, i);

		if (!spans_show_thread(profile, view, i) ||
		    thread->last.at_ns + part->offset_ns < view->from_ns ||
		    thread->start_ns + part->offset_ns > view->to_ns)
			continue;
		add_thread(vec_at(&tally->threads, recording_identify(recording, i, &identities)),
			   thread, part, windowed ? &windowed[i] : NULL);
	}
	return NULL;
}

struct counter {
	struct tally *tally;
	bool hide_idle;
	span_visitor *also;
	void *context;
	const struct frame **cuts; /* for each stack, its MARKER_TRUNCATED or NULL */
};

static void add_truncated(struct tally *tally, const struct span *span, const struct frame *cut)
{
	tally->truncated_ns += span->ns;
	if (span->idle)
		return;
	if (span->state == STATE_RUNNING)
		tally->truncated_running_ns += span->ns;
	else
		tally->truncated_waiting_ns += span->ns;
	tally->truncated_by_ns[cut->address < TRUNCATION_COUNT ? cut->address : TRUNCATED_UNTOLD] +=
		span->ns;
}

static void add_span(void *context, const struct span *span)
{
	const struct counter *counter = context;
	struct tally *tally = counter->tally;

	if (span->idle && counter->hide_idle) {
		tally->hidden_ns += span->ns;
		return;
	}
	if (counter->also)
		counter->also(counter->context, span);
	if (span->idle)
		tally->idle_ns += span->ns;
	tally->ns[span->state] += span->ns;
	tally->total_ns += span->ns;
	tally->stack_ns[span->stack] += span->ns;
	if (span->estimated)
		tally->estimated_ns += span->ns;
	if (counter->cuts[span->stack])
		add_truncated(tally, span, counter->cuts[span->stack]);
}

static bool ends_in_marker(const struct recording *recording, uint32_t stack, const char *marker)
{
	const struct frame *frame = recording_leaf(recording, stack);

	return frame->kind == FRAME_MARKER && !strcmp(recording_function(recording, frame), marker);
}

static const struct frame **find_cuts(const struct recording *recording)
{
	const struct frame **cuts = xcalloc(recording->stacks.count, sizeof(const struct frame *));

	for (uint32_t stack = 1; stack < recording->stacks.count; stack++) {
		cuts[stack] = cuts[recording_caller(recording, stack)];
		if (!cuts[stack] && ends_in_marker(recording, stack, MARKER_TRUNCATED))
			cuts[stack] = recording_leaf(recording, stack);
	}
	return cuts;
}

static void tally_stackless(const struct recording *recording, const struct frame **cuts,
			    struct tally *tally)
{
	for (uint32_t stack = 1; stack < recording->stacks.count; stack++) {
		if (cuts[stack])
			continue;
		if (ends_in_marker(recording, stack, MARKER_LOST))
			tally->lost_ns += tally->stack_ns[stack];
		else if (ends_in_marker(recording, stack, MARKER_UNSAMPLED))
			tally->unsampled_ns += tally->stack_ns[stack];
	}
}

struct error *tally_make(const struct profile *profile, const struct view *view,
			 struct tally *tally, span_visitor *also, void *context)
{
	autofree const struct frame **cuts = find_cuts(profile->recording);
	struct counter counter = { tally, view->hide_idle, also, context, cuts };
	struct view with_idle = *view;
	const struct recording *recording = profile->recording;

	*tally = (struct tally){
		.duration_ns = MAX(MIN(view->to_ns, recording->duration_ns) - view->from_ns, 0),
		.path = view->critical_path ? &profile->path : NULL,
		.stack_ns = xcalloc(recording->stacks.count, sizeof(*tally->stack_ns)),
	};
	TRY(tally_threads(profile, view, tally));
	with_idle.hide_idle = false;
	TRY(spans_each(profile, &with_idle, add_span, &counter));
	tally_stackless(recording, cuts, tally);
	return NULL;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->threads);
	free(take(tally->stack_ns));
}

struct mark tally_marks(const struct recording *recording)
{
	struct mark sum = { .final = true };

	vec_each(part, &recording->parts) {
		sum.final &= part->mark.final;
		sum.sampler = part->mark.sampler;
		sum.lost_records += part->mark.lost_records;
		sum.throttles += part->mark.throttles;
		sum.untracked_threads += part->mark.untracked_threads;
		sum.overflow_threads += part->mark.overflow_threads;
		sum.skipped_hooks += part->mark.skipped_hooks;
		sum.unseen_wakeups += part->mark.unseen_wakeups;
		sum.skipped_children = MAX(sum.skipped_children, part->mark.skipped_children);
		sum.ending = part->mark.ending;
	}
	return sum;
}
