#include "export/page/sources.h"

#include "analysis/cast.h"
#include "export/route_text.h"

enum origin {
	ORIGIN_THREAD,
	ORIGIN_WAKER,
	ORIGIN_TASKS,
};

/* Spans that no spot can tell apart, except by their time. */
struct alike {
	uint32_t lineage; /* NO_LINEAGE unless a spot asks for it */
	uint32_t pid;
	uint32_t thread_name;
	uint32_t stack;
	uint32_t object_name;
	uint32_t only; /* one more than the source whose time they are cut to; or 0 */
	uint8_t state;
	uint8_t origin;
	uint16_t reason;
};

/* A function of a stack, known by its text as in a trail. */
struct function {
	uint32_t text;
	struct source_line line;
	bool own;
};

struct sought {
	uint32_t texts[TRAIL_STEPS];
};

struct finder {
	const struct report *report;
	source_list *sources;
	struct sought *sought; /* by source */
	VEC(uint32_t) timed;   /* the sources that have a time */
	VEC(bool) singled_out; /* by lineage: a spot without a time is of that thread alone */
	struct cast cast;
	struct intern keys;
	VEC(double) ns; /* by key */
	struct intern texts;
	VEC(struct id_range) of_frames; /* in `functions` */
	VEC(struct function) functions;
	VEC(struct function) stack; /* the one that is being matched, leaf first */
	VEC(uint32_t) seen;	    /* by text: one more than the latest key whose stack has it */
};

static bool is_of(const struct finder *finder, const struct spot *spot, const struct alike *key)
{
	const struct recording *recording = finder->report->recording;
	enum origin origin = spot->kind == SPOT_TASKS	? ORIGIN_TASKS
			     : spot->kind == SPOT_WAKER ? ORIGIN_WAKER
							: ORIGIN_THREAD;

	if (!spot->stack || key->origin != origin)
		return false;
	if (origin == ORIGIN_TASKS)
		return true;
	if (spot->kind == SPOT_THREAD ? key->lineage != finder->cast.lineage_of[spot->thread]
				      : finder->cast.group_of_name[key->thread_name] != spot->group)
		return false;
	if (spot->pid && key->pid != spot->pid)
		return false;
	if (spot->object && recording_object(recording, spot->object)->name != key->object_name)
		return false;
	/* A stuck thread is known by its lock, which may also be a file's. */
	return spot->reason == key->reason ||
	       (spot->reason == REASON_FUTEX && spot->object && key->state != STATE_RUNNABLE);
}

static void add_time(struct finder *finder, struct alike key, double ns)
{
	*vec_at(&finder->ns, intern_add(&finder->keys, &key, sizeof(key))) += ns;
}

static void add_span(void *context, const struct span *span)
{
	struct finder *finder = context;
	const struct waker *waker = span_waker(span);
	uint32_t lineage = finder->cast.lineage_of[span->thread];
	struct alike key = { *vec_at(&finder->singled_out, lineage) ? lineage : NO_LINEAGE,
			     finder->report->recording->threads.items[span->thread].pid,
			     span->name,
			     span->stack,
			     recording_object(finder->report->recording, span->object)->name,
			     .state = (uint8_t)span->state,
			     .origin = span->tasks ? ORIGIN_TASKS : ORIGIN_THREAD,
			     .reason = (uint16_t)span->reason };

	add_time(finder, key, span->ns);
	vec_each(index, &finder->timed) {
		const struct spot *spot = &finder->sources->items[*index].spot;
		int64_t length_ns = span->end_ns - span->start_ns;
		int64_t within_ns =
			MIN(span->end_ns, spot->to_ns) - MAX(span->start_ns, spot->from_ns);
		struct alike cut = key;

		cut.only = *index + 1;
		cut.lineage = lineage;
		if ((length_ns ? within_ns > 0 : !within_ns) && is_of(finder, spot, &cut))
			add_time(finder, cut,
				 length_ns ? span->ns * (double)within_ns / (double)length_ns
					   : span->ns);
	}
	if (waker && waker->stack) {
		key.stack = waker->stack;
		key.origin = ORIGIN_WAKER;
		add_time(finder, key, span->ns);
	}
}

static uint32_t text_of(struct finder *finder, struct step step)
{
	autofree char *text =
		step_text(finder->report->recording, step, finder->report->view->lines);

	return intern_string(&finder->texts, text);
}

static struct id_range functions_of(struct finder *finder, uint32_t index)
{
	const struct recording *recording = finder->report->recording;
	const struct frame *frame = &recording->frames.items[index];
	struct id_range *range = vec_at(&finder->of_frames, index);

	if (range->count)
		return *range;
	*range = (struct id_range){ (uint32_t)finder->functions.count, MAX(frame->name_count, 1) };
	for (uint32_t nth = range->count; nth--;) {
		const struct frame_name *name =
			frame->name_count ? &recording->names.items[frame->first_name + nth] : NULL;
		struct function function = { text_of(finder,
						     (struct step){ index, .nth = (uint16_t)nth }),
					     .own = role_of(recording, frame, nth) == ROLE_OWN };

		if (name && name->source && name->line)
			function.line = (struct source_line){ name->source, .line = name->line };
		vec_push(&finder->functions, function);
	}
	return *range;
}

static void unfold(struct finder *finder, uint32_t stack, uint32_t stamp)
{
	const struct recording *recording = finder->report->recording;

	finder->stack.count = 0;
	for (; stack; stack = recording_caller(recording, stack)) {
		struct id_range range = functions_of(finder, recording->stacks.items[stack].frame);

		for (uint32_t i = range.first; i < range.first + range.count; i++) {
			vec_push(&finder->stack, finder->functions.items[i]);
			*vec_at(&finder->seen, finder->functions.items[i].text) = stamp;
		}
	}
}

/* A route leaves out no function of the program's own, but for those that its first one calls. */
static bool follow(const struct finder *finder, const struct spot *spot, const uint32_t *texts,
		   struct source_line *lines)
{
	bool has_callees = spot->kind == SPOT_UNDER ||
			   (spot->kind == SPOT_THREAD && spot->reason == REASON_NONE);
	uint32_t found = 0;

	vec_each(function, &finder->stack) {
		if (found == spot->stack->count)
			break;
		if (function->text == texts[found])
			lines[found++] = function->line;
		else if (function->own && (found || !has_callees))
			return false;
	}
	return found == spot->stack->count;
}

static void add_line(source_lines *lines, struct source_line line, double ns)
{
	vec_each(known, lines) {
		if (known->file == line.file && known->line == line.line) {
			known->ns += ns;
			return;
		}
	}
	vec_push(lines, line)->ns = ns;
}

static void match(struct finder *finder, uint32_t id, size_t index)
{
	const struct alike *key = intern_key(&finder->keys, id);
	struct source *source = &finder->sources->items[index];
	const struct sought *sought = &finder->sought[index];
	struct source_line lines[TRAIL_STEPS];
	uint32_t name = key->thread_name;
	double ns = finder->ns.items[id];

	if (!source->spot.stack || (source->spot.to_ns && !key->only))
		return;
	for (uint32_t i = 0; i < source->spot.stack->count; i++)
		if (*vec_at(&finder->seen, sought->texts[i]) != id + 1)
			return;
	if (!is_of(finder, &source->spot, key) ||
	    !follow(finder, &source->spot, sought->texts, lines))
		return;
	for (uint32_t i = 0; i < source->spot.stack->count; i++)
		add_line(&source->lines[i], lines[i], ns);
	source->several_names |= source->ns > 0 && source->thread_name != name;
	source->thread_name = name;
	source->ns += ns;
	source->state_ns[key->state] += ns;
}

/* The page's own pass has read the same spans, and has reported any error. */
static void read_spans(struct finder *finder, bool tasks)
{
	struct view view = *finder->report->view;

	view.tasks = tasks;
	view.critical_path &= !tasks;
	error_free(spans_each_with_hidden(&finder->report->profile, &view, add_span, finder));
}

static int compare_lines(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->line, b->line);
}

static void finder_free(struct finder *finder)
{
	free(finder->sought);
	vec_free(&finder->timed);
	vec_free(&finder->singled_out);
	cast_free(&finder->cast);
	intern_free(&finder->keys);
	vec_free(&finder->ns);
	intern_free(&finder->texts);
	vec_free(&finder->of_frames);
	vec_free(&finder->functions);
	vec_free(&finder->stack);
	vec_free(&finder->seen);
}

void sources_find(const struct report *report, source_list *sources)
{
	cleanup(finder_free) struct finder finder = {
		report, sources, .sought = xcalloc(sources->count + 1, sizeof(*finder.sought))
	};

	cast_init(&finder.cast, report->recording);
	for (uint32_t index = 0; index < sources->count; index++) {
		const struct spot *spot = &sources->items[index].spot;

		for (uint32_t i = 0; spot->stack && i < spot->stack->count; i++)
			finder.sought[index].texts[i] = text_of(&finder, spot->stack->steps[i]);
		if (spot->stack && spot->to_ns)
			vec_push(&finder.timed, index);
		else if (spot->stack && spot->kind == SPOT_THREAD)
			*vec_at(&finder.singled_out, finder.cast.lineage_of[spot->thread]) = true;
	}
	if (!report->view->tasks)
		read_spans(&finder, false);
	if (report->findings.tasks.sites.count)
		read_spans(&finder, true);
	for (uint32_t id = 0; id < intern_count(&finder.keys); id++) {
		const struct alike *key = intern_key(&finder.keys, id);

		unfold(&finder, key->stack, id + 1);
		if (key->only)
			match(&finder, id, key->only - 1);
		for (size_t index = 0; !key->only && index < sources->count; index++)
			match(&finder, id, index);
	}
	vec_each(source, sources)
		for (size_t i = 0; i < TRAIL_STEPS; i++)
			vec_sort(&source->lines[i], compare_lines);
}

void sources_free(source_list *sources)
{
	vec_each(source, sources)
		for (size_t i = 0; i < TRAIL_STEPS; i++)
			vec_free(&source->lines[i]);
	vec_free(sources);
}
