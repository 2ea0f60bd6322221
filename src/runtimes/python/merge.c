#include "runtimes/python/merge.h"

/* In the builds of 3.11 and 3.12 that were examined, a call is set up within about 200 bytes. */
#define SETUP_BYTES 256

static bool lies_in(struct python_span span, const struct merged_frame *frame)
{
	return !frame->function &&
	       frame->native.pc - frame->native.is_caller - span.start < span.bytes;
}

/* A whole stack starts with an entry. A generator that is just yielding has lost its callers. */
static bool is_whole(const struct managed_stack *python)
{
	return !(python->flags & MANAGED_TRUNCATED) && python->count &&
	       python->frames[python->count - 1].flags & MANAGED_ENTRY;
}

/*
 * The native frame that holds an address, from the one at `first` on; or the count of frames if it
 * lies past what was walked. This needs no symbol, so it holds for stripped and split functions.
 */
static size_t find_by_anchor(const struct merged_stack *stack, size_t first, uint64_t anchor)
{
	size_t holder = first;

	for (size_t i = first; i < stack->frames.count; i++) {
		uint64_t sp = stack->frames.items[i].native.sp;

		if (sp > anchor)
			return holder;
		if (sp)
			holder = i;
	}
	return stack->frames.count;
}

static size_t find_by_symbol(const struct python_layout *layout, const struct merged_stack *stack,
			     size_t first)
{
	while (first < stack->frames.count &&
	       !lies_in(layout->evaluator, &stack->frames.items[first]))
		first++;
	return first;
}

/* Without anchors, this passes a call of the evaluator that has no frame yet, or none any more. */
static size_t skip_surplus(const struct python_layout *layout, const struct managed_stack *python,
			   const struct merged_stack *stack)
{
	size_t calls = 0, entries = 0;

	if (!stack->reached_root || !is_whole(python))
		return 0;
	for (uint32_t i = 0; i < python->count; i++) {
		if (python->frames[i].anchor)
			return 0;
		entries += python->frames[i].flags & MANAGED_ENTRY;
	}
	vec_each(frame, &stack->frames)
		calls += lies_in(layout->evaluator, frame);
	return calls > entries ? find_by_symbol(layout, stack, 0) + 1 : 0;
}

/*
 * In 3.11 and 3.12, the evaluator publishes its _PyCFrame before it fills that in, so a sample
 * there follows what an earlier call left on the stack. Returns how many frames cannot be trusted.
 */
static size_t count_stale(const struct python_layout *layout, const struct managed_stack *python,
			  const struct merged_stack *stack)
{
	struct python_span setup = { layout->evaluator.start, SETUP_BYTES };
	size_t innermost = 0;

	if ((layout->minor != 11 && layout->minor != 12) || !stack->frames.count ||
	    !lies_in(setup, &stack->frames.items[0]))
		return 0;
	if (!is_whole(python))
		return python->count;
	while (!(python->frames[innermost].flags & MANAGED_ENTRY))
		innermost++;
	return find_by_anchor(stack, 0, python->frames[innermost].anchor) ? 0 : innermost + 1;
}

/* Where a Python frame goes that has no call of the evaluator to go with. */
static size_t last_resort(const struct python_layout *layout, const struct merged_stack *stack,
			  size_t first)
{
	if (!stack->reached_root)
		return stack->frames.count;
	while (first < stack->frames.count && !lies_in(layout->code, &stack->frames.items[first]))
		first++;
	return first;
}

static void mark_interpreter(const struct python_layout *layout, struct merged_stack *stack,
			     size_t first, size_t last)
{
	for (size_t i = first; i <= last && i < stack->frames.count; i++)
		if (lies_in(layout->code, &stack->frames.items[i]))
			stack->frames.items[i].is_interpreter = true;
}

/*
 * With -X perf, each call of the evaluator comes from a generated stub, which a perf map gives the
 * name of the Python function. The evaluator's cold part is known only by the function it runs.
 */
static void drop_stubs(const struct python_layout *layout, struct merged_stack *stack)
{
	bool follows_function = false, follows_evaluator = false;
	size_t kept = 0;

	vec_each(frame, &stack->frames) {
		bool is_stub = frame->is_generated && follows_evaluator;

		follows_evaluator = lies_in(layout->evaluator, frame) ||
				    (follows_function && lies_in(layout->code, frame));
		follows_function = frame->function;
		if (!is_stub)
			stack->frames.items[kept++] = *frame;
	}
	stack->frames.count = kept;
}

/*
 * Generated code that the interpreter calls is its JIT's. A walk can end in such code, which is
 * then known by calling the interpreter. Other compilers' code is called from their own libraries.
 */
static void mark_compiled(const struct python_layout *layout, struct merged_stack *stack)
{
	bool is_called_by_interpreter = false;

	for (size_t i = stack->frames.count; i-- > 1;) {
		struct merged_frame *frame = &stack->frames.items[i];

		if (frame->is_gap) {
			size_t callee = i - 1;

			while (callee && (stack->frames.items[callee].is_generated ||
					  stack->frames.items[callee].function))
				callee--;
			is_called_by_interpreter =
				lies_in(layout->code, &stack->frames.items[callee]);
		} else if (frame->is_generated) {
			frame->is_interpreter = is_called_by_interpreter;
		} else if (!frame->function) {
			is_called_by_interpreter = lies_in(layout->code, frame);
		}
	}
}

/* Python's frames go on to the root, so only native ones are missing where the walk ended. */
static void mark_gap(struct merged_stack *stack)
{
	size_t at = stack->frames.count;

	while (at && stack->frames.items[at - 1].function)
		at--;
	vec_push(&stack->frames, (struct merged_frame){ 0 });
	memmove(&stack->frames.items[at + 1], &stack->frames.items[at],
		(stack->frames.count - 1 - at) * sizeof(struct merged_frame));
	stack->frames.items[at] = (struct merged_frame){ .is_gap = true };
}

void python_merge(const struct python_layout *layout, const struct managed_stack *python,
		  const uint64_t *functions, struct merged_stack *stack)
{
	struct merged_stack merged = { .reached_root = is_whole(python) };
	size_t next = skip_surplus(layout, python, stack), copied = 0, outermost = 0;
	size_t innermost = SIZE_MAX, count = python->count;

	for (size_t start = count_stale(layout, python, stack), end = start; end < count;
	     start = end) {
		while (end < count && !(python->frames[end++].flags & MANAGED_ENTRY))
			;

		uint64_t anchor = python->frames[end - 1].anchor;
		size_t call = anchor ? find_by_anchor(stack, next, anchor)
				     : find_by_symbol(layout, stack, next);

		if (call < stack->frames.count)
			next = call + 1;
		else
			call = last_resort(layout, stack, copied);
		while (copied < call)
			vec_push(&merged.frames, stack->frames.items[copied++]);
		next = MAX(next, copied);
		for (size_t i = start; i < end; i++) {
			if (!functions[i])
				continue;
			innermost = MIN(innermost, merged.frames.count);
			vec_push(&merged.frames, (struct merged_frame){ .function = functions[i] });
			outermost = merged.frames.count;
		}
	}
	if (innermost == SIZE_MAX) {
		vec_free(&merged.frames);
		return;
	}
	/* The native frames beyond a cut would hide that Python's callers are missing. */
	while (is_whole(python) && copied < stack->frames.count)
		vec_push(&merged.frames, stack->frames.items[copied++]);
	mark_interpreter(layout, &merged, innermost, outermost);
	drop_stubs(layout, &merged);
	if (merged.reached_root && !stack->reached_root)
		mark_gap(&merged);
	mark_compiled(layout, &merged);
	vec_free(&stack->frames);
	*stack = merged;
}
