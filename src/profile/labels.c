#include "profile/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/pattern.h"
#include "base/text.h"

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *frame_file_name(const struct recording *recording, const struct frame *frame)
{
	return last_component(recording_text(recording, recording->files.items[frame->file].path));
}

char *frame_text(const struct recording *recording, const struct frame *frame, uint32_t nth,
		 bool lines)
{
	/*
	 * Generated code has no file to be an offset into, and its addresses differ in every run.
	 */
	if (!frame->name_count && frame->kind == FRAME_JIT)
		return xstrdup(MARKER_UNKNOWN);
	if (!frame->name_count)
		return xasprintf("%s+0x%" PRIx64, frame_file_name(recording, frame),
				 frame->function_start);

	const struct frame_name *name = &recording->names.items[frame->first_name + nth];
	const char *function = recording_text(recording, name->function);

	if (!lines || !name->source || !name->line)
		return xstrdup(function);

	const char *source = last_component(recording_text(recording, name->source));
	autofree char *suffix = xasprintf(" (%s)", source);
	/* A script's function has its file in its name already. */
	size_t length = strlen(function) - (text_ends(function, suffix) ? strlen(suffix) : 0);

	return xasprintf("%.*s (%s:%u)", (int)length, function, source, name->line);
}

static struct id_range frame_labels(struct labeller *labeller, uint32_t index)
{
	static const enum flame_kind kinds[FRAME_KIND_COUNT] = {
		[FRAME_MARKER] = FLAME_MARKER,
		[FRAME_USER] = FLAME_USER,
		[FRAME_JIT] = FLAME_JIT,
		[FRAME_KERNEL] = FLAME_KERNEL,
	};
	const struct frame *frame = &labeller->recording->frames.items[index];
	struct id_range *range = vec_at(&labeller->frames, index);

	if (range->count)
		return *range;
	*range = (struct id_range){ (uint32_t)labeller->labels.count, MAX(frame->name_count, 1) };
	for (uint32_t nth = range->count; nth--;) {
		autofree char *text = frame_text(labeller->recording, frame, nth, labeller->lines);

		vec_push(&labeller->labels,
			 flame_label_id(labeller->flame, *text ? text : MARKER_UNKNOWN,
					nth ? FLAME_INLINED : kinds[frame->kind]));
	}
	return *range;
}

void labeller_add_stack(struct labeller *labeller, uint32_t stack, label_list *labels)
{
	for (; stack != EMPTY_STACK; stack = recording_caller(labeller->recording, stack)) {
		struct id_range range =
			frame_labels(labeller, labeller->recording->stacks.items[stack].frame);

		for (uint32_t i = 0; i < range.count; i++)
			vec_push(labels, labeller->labels.items[range.first + i]);
	}
}

const char *thread_text(const struct recording *recording, uint32_t name)
{
	return name ? recording_text(recording, name) : "[unnamed]";
}

/* By the interrupt's own frames. The first row that any frame matches gives the name. */
static const char *interrupt_name(const struct recording *recording, uint32_t stack)
{
	static const char *const kinds[][2] = {
		{ "[irq:net]", "net_rx_action net_tx_action *napi_* tcp_* sock_def_*" },
		{ "[irq:block]", "blk_* bio_endio virtblk_* nvme_* scsi_* *_end_io" },
		{ "[irq:timer]", "hrtimer_* __hrtimer_run_queues call_timer_fn run_timer_*" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (uint32_t at = stack; at; at = recording_caller(recording, at))
			if (patterns_match(
				    kinds[i][1],
				    recording_function(recording, recording_leaf(recording, at))))
				return kinds[i][0];
	return "[irq]";
}

const char *waker_name(const struct recording *recording, const struct waker *waker)
{
	if (waker->kind == WAKER_INTERRUPT)
		return interrupt_name(recording, waker->stack);
	return thread_text(recording, recording_waker_name(recording, waker));
}

void labeller_add_waker(struct labeller *labeller, const struct waker *waker, label_list *labels)
{
	struct flame *flame = labeller->flame;

	vec_push(labels, flame_label_id(flame, "--", FLAME_MARKER));
	if (waker->stack == EMPTY_STACK)
		vec_push(labels, flame_label_id(flame, MARKER_UNKNOWN, FLAME_MARKER));
	labeller_add_stack(labeller, waker->stack, labels);
	vec_push(labels,
		 flame_label_id(flame, waker_name(labeller->recording, waker), FLAME_THREAD));
}

uint32_t labeller_thread(struct labeller *labeller, uint32_t name)
{
	return flame_label_id(labeller->flame, thread_text(labeller->recording, name),
			      FLAME_THREAD);
}

uint32_t labeller_object(struct labeller *labeller, uint32_t name)
{
	autofree char *text = xasprintf("[on %s]", recording_text(labeller->recording, name));

	return flame_label_id(labeller->flame, text, FLAME_OBJECT);
}

uint32_t labeller_state(struct labeller *labeller, enum thread_state state)
{
	char text[32];

	snprintf(text, sizeof(text), "[%s]", state_name(state));
	return flame_label_id(labeller->flame, text, FLAME_STATE);
}

void labeller_free(struct labeller *labeller)
{
	vec_free(&labeller->frames);
	vec_free(&labeller->labels);
}
