#include "runtimes/v8/frames.h"

#include "runtimes/v8/optimized.h"

#define UNKNOWN_FUNCTION (V8_FIRST_CHAIN - 1)
#define ANY_FUNCTION INTERN_NONE
#define MAX_CACHED_BYTES (16 * MIB)
/* V8 puts new code where old code was, and announces nothing. */
#define TRUST_NS NS_PER_S

/* The words below a frame pointer. */
struct slots {
	uint64_t bytecode; /* unless the code is optimised */
	uint64_t argument_count;
	uint64_t closure;
	uint64_t context;
};

static void drop_cache(struct v8_frames *frames)
{
	intern_free(&frames->sites);
	vec_free(&frames->site_chains);
	v8_functions_drop_cache(&frames->functions);
}

void v8_frames_free(struct v8_frames *frames)
{
	drop_cache(frames);
	v8_functions_free(&frames->functions);
}

static uint64_t bytes_of(const struct intern *table)
{
	return table->bytes.capacity + table->keys.capacity * sizeof(*table->keys.items) +
	       table->slot_count * sizeof(*table->slots);
}

static void charge_growth(struct v8_frames *frames, struct runtime_host *host)
{
	struct v8_functions *functions = &frames->functions;
	uint64_t cached = bytes_of(&frames->sites) + bytes_of(&functions->objects) +
			  frames->site_chains.capacity * sizeof(struct v8_site) +
			  functions->object_functions.capacity * sizeof(uint32_t);
	uint64_t bytes = cached + bytes_of(&functions->names) + bytes_of(&functions->chains);

	functions->is_full =
		bytes > frames->charged_bytes && !host->charge(host, bytes - frames->charged_bytes);
	if (!functions->is_full)
		frames->charged_bytes = MAX(bytes, frames->charged_bytes);
	if (cached > MAX_CACHED_BYTES || functions->is_full)
		drop_cache(frames);
}

/* 0 if the copy does not hold it. */
static uint64_t stack_word(const struct user_snapshot *snapshot, uint64_t address)
{
	uint64_t offset = address - snapshot->regs->value[USER_REG_SP], word = 0;

	if (offset < snapshot->stack_bytes && snapshot->stack_bytes - offset >= sizeof(word))
		memcpy(&word, snapshot->stack + offset, sizeof(word));
	return word;
}

static struct slots slots_of(const struct user_snapshot *snapshot, uint64_t fp)
{
	return (struct slots){ stack_word(snapshot, fp - 32), stack_word(snapshot, fp - 24),
			       stack_word(snapshot, fp - 16), stack_word(snapshot, fp - 8) };
}

static const struct managed_frame *read_by_bpf(const struct managed_stack *managed, uint64_t fp)
{
	if (!managed || managed->kind != MANAGED_V8)
		return NULL;
	for (uint32_t i = 0; i < MIN(managed->count, MANAGED_MAX_FRAMES); i++)
		if (managed->frames[i].anchor == fp)
			return &managed->frames[i];
	return NULL;
}

/*
 * Young closures move at every collection, and others take their place. So unless the thread has
 * stood still, what is read later counts only if the frame's bytecode or code agrees.
 */
static uint64_t read_late(const struct v8_heap *heap, const struct user_snapshot *snapshot,
			  const struct merged_frame *frame, const struct slots *slots)
{
	uint64_t shared = v8_shared_of(heap, slots->closure);
	struct v8_optimized code;

	if (!shared || snapshot->is_still_waiting ||
	    !v8_is(heap, v8_word(heap, shared, heap->shape.shared_script), V8_TYPE_SCRIPT) ||
	    (slots->bytecode && v8_bytecode_of(heap, shared) == slots->bytecode))
		return shared;
	if (frame->is_generated &&
	    v8_optimized_find(heap, frame->native.pc - frame->native.is_caller, &code) &&
	    code.shared == shared)
		return shared;
	return 0;
}

/* INTERN_NONE unless the pc is in the function's optimised code, and all its names are there. */
static uint32_t read_chain(struct v8_frames *frames, uint64_t pc, uint32_t function)
{
	const struct v8_heap *heap = &frames->heap;
	uint32_t numbers[1 + V8_MAX_INLINED];
	struct v8_optimized code;
	size_t count = 1;

	if (!v8_optimized_find(heap, pc, &code))
		return INTERN_NONE;
	numbers[0] = v8_functions_find(&frames->functions, heap, code.shared,
				       v8_check_of(heap, code.shared));
	if (numbers[0] >= V8_BUILT_IN || (function != ANY_FUNCTION && numbers[0] != function))
		return INTERN_NONE;
	while (code.count--) {
		uint64_t shared = code.inlined[code.count];

		numbers[count] = v8_functions_find(&frames->functions, heap, shared,
						   v8_check_of(heap, shared));
		if (numbers[count] == V8_UNREADABLE)
			return INTERN_NONE;
		count += numbers[count] != V8_BUILT_IN;
	}
	return v8_functions_chain(&frames->functions, numbers, count);
}

/* If the code or the process has gone, what was known before stays. */
static uint32_t chain_at(struct v8_frames *frames, uint64_t pc, uint32_t function, uint64_t time_ns)
{
	uint64_t key[] = { pc, function };
	struct v8_site *site =
		vec_at(&frames->site_chains, intern_add(&frames->sites, key, sizeof(key)));

	if (time_ns >= site->expires_ns) {
		uint32_t chain = read_chain(frames, pc, function);

		if (chain != INTERN_NONE || !site->expires_ns)
			site->chain = chain;
		site->expires_ns = time_ns + TRUST_NS;
	}
	return site->chain;
}

/* What a merged frame takes as its `function`: 0 unless the frame is JavaScript's. */
static uint64_t identify(struct v8_frames *frames, const struct user_snapshot *snapshot,
			 const struct merged_frame *frame)
{
	const struct walked_frame *native = &frame->native;
	struct slots slots = slots_of(snapshot, native->fp);

	if (!v8_is_frame(slots.context, slots.closure, slots.argument_count))
		return 0;

	struct v8_heap heap = frames->heap;
	uint32_t chain = INTERN_NONE;

	heap.frame = read_by_bpf(snapshot->managed, native->fp);

	uint64_t shared =
		heap.frame ? heap.frame->function : read_late(&heap, snapshot, frame, &slots);
	uint32_t check = heap.frame ? heap.frame->check : v8_check_of(&heap, shared);
	uint32_t function = v8_functions_find(&frames->functions, &heap, shared, check);

	if (function == V8_BUILT_IN)
		return 0;
	if (function == V8_UNREADABLE)
		return UNKNOWN_FUNCTION;
	if (frame->is_generated)
		chain = chain_at(frames, native->pc - native->is_caller, function,
				 snapshot->time_ns);
	/* Most stubs build no frame, so the walk has passed over their return address. */
	if (chain == INTERN_NONE && !native->is_caller) {
		uint64_t top = stack_word(snapshot, native->sp);

		if (v8_small(top) && (uint32_t)top)
			chain = chain_at(frames, top - 1, function, snapshot->time_ns);
	}
	if (chain == INTERN_NONE)
		chain = v8_functions_chain(&frames->functions, &function, 1);
	return chain == INTERN_NONE ? UNKNOWN_FUNCTION : V8_FIRST_CHAIN + chain;
}

/* Code that leaves the frame pointer alone shows its caller's, so the outermost frame owns it. */
static bool owns_frame_pointer(const struct merged_stack *stack, const struct merged_frame *frame)
{
	return frame->native.fp && (frame + 1 == stack->frames.items + stack->frames.count ||
				    frame[1].native.fp != frame->native.fp);
}

/* In its first and last instructions a function has no frame, and only its code tells its name. */
static void name_frameless(struct v8_frames *frames, struct merged_frame *leaf, uint64_t time_ns)
{
	uint32_t chain = chain_at(frames, leaf->native.pc, ANY_FUNCTION, time_ns);

	if (chain != INTERN_NONE)
		leaf->function = V8_FIRST_CHAIN + chain;
}

void v8_frames_expand(struct v8_frames *frames, const struct user_snapshot *snapshot,
		      struct merged_stack *stack)
{
	struct merged_stack merged = { .reached_root = stack->reached_root };
	size_t innermost = SIZE_MAX, outermost = 0;

	vec_each(frame, &stack->frames) {
		uint64_t function = !frame->function && owns_frame_pointer(stack, frame)
					    ? identify(frames, snapshot, frame)
					    : 0;
		struct merged_frame *copy = vec_push(&merged.frames, *frame);

		if (!function && frame->is_generated && !frame->function &&
		    !frame->native.is_caller)
			name_frameless(frames, copy, snapshot->time_ns);
		if (!function)
			continue;
		if (!frame->is_generated) {
			/* The interpreter, or a stub that works in its caller's frame. */
			copy->is_interpreter = merged.frames.count > 1;
			vec_push(&merged.frames, (struct merged_frame){ .function = function });
		} else if (function != UNKNOWN_FUNCTION) {
			/* Otherwise a perf map may still name it. */
			copy->function = function;
		}
		outermost = merged.frames.count - 1;
		innermost = MIN(innermost, outermost);
	}
	for (size_t i = innermost; i < outermost; i++) {
		struct merged_frame *frame = &merged.frames.items[i];

		frame->is_interpreter |= frame->is_claimed;
	}
	vec_free(&stack->frames);
	*stack = merged;
	charge_growth(frames, frames->heap.host);
}
