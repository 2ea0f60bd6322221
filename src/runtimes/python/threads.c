#include "runtimes/python/threads.h"

#include "runtimes/python/code.h"

#define MAX_INTERPRETERS 1024
#define MAX_THREADS 65536
#define MAX_STATES_PER_THREAD 16
/* The open waits of a period come together, and can share one reading of the lists. */
#define TRUST_NS (50 * NS_PER_MS)
/* pthread_self() is the thread pointer on x86-64, and lies a little below it on arm64. */
#define MAX_PTHREAD_BYTES 4096
#define CODE_TAG_BITS 3ULL

static void read_lists(struct python_threads *threads, const struct python_memory *memory)
{
	uint64_t interpreter =
		python_member(memory, memory->layout->runtime, PY_RUNTIME_INTERPRETERS);

	threads->all.count = 0;
	for (int n = 0; interpreter && n < MAX_INTERPRETERS; n++) {
		uint64_t state = python_member(memory, interpreter, PY_INTERPRETER_THREADS);

		for (; state && threads->all.count < MAX_THREADS;
		     state = python_member(memory, state, PY_THREAD_NEXT))
			vec_push(&threads->all,
				 (struct python_thread){ python_member(memory, state, PY_THREAD_ID),
							 state });
		interpreter = python_member(memory, interpreter, PY_INTERPRETER_NEXT);
	}
}

static struct managed_frame read_frame(const struct python_memory *memory, uint64_t at)
{
	struct managed_frame frame = {
		.function = python_member(memory, at, PY_FRAME_CODE) & ~CODE_TAG_BITS,
		.position = python_member(memory, at, PY_FRAME_INSTRUCTION),
	};

	frame.check = python_code_check(memory, frame.function);
	if (memory->layout->minor <= 10) {
		frame.position = (uint64_t)(int32_t)frame.position;
		frame.flags = MANAGED_ENTRY;
	}
	return frame;
}

static void walk(const struct python_memory *memory, uint64_t state, struct managed_stack *stack)
{
	unsigned int minor = memory->layout->minor;
	uint64_t at = python_member(memory, state, PY_THREAD_FRAME), cframe = at;

	if (minor == 11 || minor == 12)
		at = python_member(memory, cframe, PY_CFRAME_FRAME);
	for (int steps = 0; at && steps < 2 * MANAGED_MAX_FRAMES; steps++) {
		uint8_t entry =
			minor >= 11 ? (uint8_t)python_member(memory, at, PY_FRAME_ENTRY) : 0;
		bool has_code = minor <= 11 || entry < PYTHON_ENTRY_OWNER;

		if (has_code) {
			struct managed_frame frame = read_frame(memory, at);

			if (!frame.function || stack->count == MANAGED_MAX_FRAMES)
				break;
			stack->frames[stack->count++] = frame;
		}

		struct managed_frame *last = stack->count ? &stack->frames[stack->count - 1] : NULL;

		if (last && !last->flags && (minor == 11 ? entry : !has_code)) {
			last->flags = MANAGED_ENTRY;
			last->anchor = minor == 11 ? cframe : at;
			if (minor == 11)
				cframe = python_word(memory, cframe, PYTHON_CFRAME_PREVIOUS);
		}
		at = python_member(memory, at, PY_FRAME_PREVIOUS);
	}
	stack->flags = at ? MANAGED_TRUNCATED : 0;
}

struct managed_stack *python_threads_walk(struct python_threads *threads,
					  const struct python_memory *memory,
					  uint64_t thread_pointer, uint64_t now_ns)
{
	autofree struct managed_stack *stack =
		xcalloc(1, sizeof(*stack) + MANAGED_MAX_FRAMES * sizeof(*stack->frames));

	if (!threads->read_ns || now_ns - threads->read_ns > TRUST_NS) {
		read_lists(threads, memory);
		threads->read_ns = now_ns;
	}

	int states = 0;

	/* A thread has a state in each interpreter that it has entered. The newest come first. */
	vec_each(thread, &threads->all) {
		if (!thread->id || thread_pointer - thread->id >= MAX_PTHREAD_BYTES ||
		    states++ >= MAX_STATES_PER_THREAD ||
		    python_member(memory, thread->state, PY_THREAD_ID) != thread->id)
			continue;
		walk(memory, thread->state, stack);
		if (stack->count)
			return take(stack);
	}
	return NULL;
}
