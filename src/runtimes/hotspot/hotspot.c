#include "runtimes/hotspot/hotspot.h"

#include "base/clock.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/threads.h"

#define LOOK_BYTES (16 * KIB)
#define LOOK_PAGE_BYTES (4 * KIB)
/* The pause between looks at the threads grows with the time since the first, by this part. */
#define LOOK_DIVISOR 64
#define MIN_LOOK_PAUSE_NS (10 * NS_PER_MS)

void *hotspot_new(struct runtime_host *host, const struct hotspot_layout *layout)
{
	struct places *places = xcalloc(1, sizeof(*places));

	places->vm.host = places->host = host;
	places->vm.layout = *layout;
	return places;
}

static void *detect(struct runtime_host *host)
{
	struct hotspot_layout layout;

	return hotspot_layout_load(&layout, host) ? hotspot_new(host, &layout) : NULL;
}

static void free_places(void *places)
{
	places_free(places);
	free(places);
}

static bool find_rule(void *state, uint64_t address, bool is_caller, const struct code_window *code,
		      struct rule *rule)
{
	struct places *places = state;
	struct blob blob;

	vm_forget(&places->vm);
	if (!places->vm.layout.has_frames)
		return false;
	if (!blob_find(&places->vm, address - is_caller, &blob)) {
		struct place place = places_recall_code(places, address, is_caller);

		if (!is_caller || !place.is_in_code_cache)
			return false;
		blob = (struct blob){ .kind = place.kind, .frame_bytes = place.frame_bytes };
	}
	*rule = frame_rule(&blob, address, is_caller, code);
	return true;
}

/* What the frame is in. For the interpreter's, that is a method only if the frame is complete. */
static struct place find_place(struct places *places, const struct user_snapshot *snapshot,
			       const struct walked_frame *frame)
{
	uint64_t time_ns = snapshot->time_ns, pc;
	struct place place = places_find_code(places, frame->pc, frame->is_caller, time_ns);
	struct interpreted_frame interpreted;

	if (place.kind == BLOB_INTERPRETER) {
		uint32_t method =
			frame_read_interpreted(snapshot, frame, &interpreted)
				? places_find_bytecode(places, &interpreted, time_ns).function
				: 0;

		if (method || frame->is_caller)
			place.function = method;
	} else if (place.kind == BLOB_COMPILED && place.saved_pc_offset >= 0 &&
		   frame_word(snapshot, frame->sp + place.saved_pc_offset, &pc)) {
		place.function = places_find_code(places, pc, true, time_ns).function;
	}
	return place;
}

/*
 * Compiled code calls the virtual machine's simplest helpers without noting the place. Such a frame
 * is like one that was interrupted.
 */
static struct place find_helper_caller(struct places *places, const struct user_snapshot *snapshot,
				       const struct walked_frame *frame)
{
	return places_find_code(places, frame->pc - 1, false, snapshot->time_ns);
}

/* If not, other code has taken the address, and the callers may have been found by its size. */
static bool has_its_size(const struct merged_stack *stack, size_t index, const struct place *place)
{
	const struct walked_frame *frame = &stack->frames.items[index].native;

	if (!frame->is_caller || !frame->sp || !place->frame_bytes ||
	    index + 1 == stack->frames.count)
		return true;
	return stack->frames.items[index + 1].native.sp - frame->sp == (uint64_t)place->frame_bytes;
}

static void hide_machinery(const struct hotspot_layout *layout, struct merged_frame *first,
			   const struct merged_frame *last)
{
	for (struct merged_frame *frame = first; frame < last; frame++)
		if (frame->native.pc >= layout->library_start &&
		    frame->native.pc < layout->library_end)
			frame->is_interpreter = true;
}

static void learn_stack(struct places *places, struct walked_frame frame)
{
	const struct runtime_host *host = places->host;
	struct user_regs regs = { .value[USER_REG_SP] = frame.sp };
	uint8_t stack[LOOK_BYTES];
	struct user_snapshot copy = { .time_ns = places->now_ns, .regs = &regs, .stack = stack };
	struct place place;

	/* The stack may end at any page. */
	while (copy.stack_bytes <= LOOK_BYTES - LOOK_PAGE_BYTES) {
		uint64_t at = frame.sp + copy.stack_bytes;
		size_t bytes = LOOK_PAGE_BYTES - at % LOOK_PAGE_BYTES;

		if (!host->read(host, at, stack + copy.stack_bytes, bytes))
			break;
		copy.stack_bytes += bytes;
	}
	do
		place = find_place(places, &copy, &frame);
	while (place.is_in_code_cache &&
	       frame_step(&copy, place.kind == BLOB_INTERPRETER, place.frame_bytes, &frame));
}

/*
 * A wait's stack arrives after the wait has ended, and by then the process may have exited. So the
 * names of the places where threads wait now are read in advance.
 */
static void look_ahead(struct places *places)
{
	struct walked_frame frames[THREADS_MAX];
	uint64_t now_ns = places->now_ns;

	if (now_ns < places->next_look_ns)
		return;
	places->first_look_ns = places->first_look_ns ?: now_ns;
	places->next_look_ns =
		now_ns + MAX((now_ns - places->first_look_ns) / LOOK_DIVISOR, MIN_LOOK_PAUSE_NS);
	for (size_t i = 0, count = threads_last_frames(&places->vm, frames); i < count; i++)
		learn_stack(places, frames[i]);
}

static void expand(void *state, const struct user_snapshot *sampled, struct merged_stack *stack)
{
	struct places *places = state;
	struct user_snapshot copy = *sampled, *snapshot = &copy;
	struct merged_frame *callee = NULL; /* the last Java method so far */

	if (!places->vm.layout.has_names)
		return;
	/* Such a stack has just been read, and its methods are in use however long ago it began. */
	if (sampled->is_still_waiting) {
		reuse_look(&places->reuse, &places->vm);
		copy.time_ns = monotonic_ns();
	}
	places_begin(places, monotonic_ns());
	look_ahead(places);
	for (size_t i = 0; i < stack->frames.count; i++) {
		struct merged_frame *frame = &stack->frames.items[i];

		if (!frame->is_generated || frame->function)
			continue;

		struct place place = find_place(places, snapshot, &frame->native);

		if (!place.is_in_code_cache)
			continue;
		if (!place.function && place.kind == BLOB_COMPILED && place.saved_pc_offset < 0 &&
		    frame->native.is_caller && !callee)
			place = find_helper_caller(places, snapshot, &frame->native);
		if (!has_its_size(stack, i, &place)) {
			stack->frames.count = i + 1;
			stack->reached_root = false;
			break;
		}
		frame->function = place.function;
		if (place.kind == BLOB_STUB) {
			frame->is_interpreter = i > 0;
			continue;
		}
		if (callee)
			hide_machinery(&places->vm.layout, callee, frame);
		callee = frame;
	}
}

static const char *note(void *state)
{
	const struct places *places = state;

	_Static_assert(HOTSPOT_OLDEST == 11 && HOTSPOT_NEWEST == 25, "the note names the versions");
	if (!places->vm.layout.has_names)
		return "This version of Java is unknown, so only a perf map can name its methods. "
		       "offcpu reads HotSpot 11 to 25.";
	return places->is_full ? "A Java process has too many methods, so some have no name."
			       : NULL;
}

static void name(void *places, uint64_t address, uint64_t function, struct source_names *names)
{
	(void)address;
	places_name(places, function, names);
}

const struct runtime hotspot_runtime = {
	.detect_in_process = detect,
	.free = free_places,
	.rule = find_rule,
	.omits_frame_pointers = true,
	.expand = expand,
	.note = note,
	.name = name,
};
