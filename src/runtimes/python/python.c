#include "runtimes/python/python.h"

#include <time.h>

#include "runtimes/python/code.h"
#include "runtimes/python/merge.h"
#include "runtimes/python/threads.h"

struct python {
	struct python_layout layout;
	struct python_memory memory;
	char *note; /* NULL unless the layout is unknown */
	struct python_code code;
	struct python_threads threads;
};

/* The interpreter is in libpython, or else in the program, which may have any name. */
static bool claims_file(const char *path, struct file *file, const struct image *image)
{
	struct python_layout layout;

	return (image->entry || strstr(path, "/libpython")) &&
	       python_layout_load(&layout, &(struct loaded_file){ file, image, 0 }) !=
		       PYTHON_ABSENT;
}

static char *note_on_unknown(unsigned int minor)
{
	autofree char *which = minor ? xasprintf("This build of Python 3.%u", minor)
				     : xstrdup("This version of Python");

	return xasprintf(
		"%s is unknown, so it has only native stacks. offcpu reads the releases of "
		"CPython 3.%d to 3.%d.",
		which, PYTHON_OLDEST_MINOR, PYTHON_NEWEST_MINOR);
}

static void *detect(struct runtime_host *host)
{
	autofree struct python *python = xcalloc(1, sizeof(*python));
	enum python_finding finding;
	struct loaded_file loaded;

	if (!host->find_claimed(host, &python_runtime, &loaded))
		return NULL;
	finding = python_layout_load(&python->layout, &loaded);
	if (finding == PYTHON_ABSENT)
		return NULL;
	if (finding == PYTHON_UNKNOWN)
		python->note = note_on_unknown(python->layout.minor);
	python->memory = (struct python_memory){ host, &python->layout, NULL };
	return take(python);
}

static void free_python(void *state)
{
	struct python *python = state;

	python_code_free(&python->code);
	vec_free(&python->threads.all);
	free(python->note);
	free(python);
}

static bool describe(void *state, struct managed_description *description)
{
	const struct python *python = state;
	const uint32_t *at = python->layout.at;
	unsigned int minor = python->layout.minor;

	description->kind = MANAGED_PYTHON;
	description->python = (struct python_description){
		.state_thread_id = at[PY_THREAD_ID],
		.state_frame = at[PY_THREAD_FRAME],
		.cframe_frame = minor == 11 || minor == 12 ? at[PY_CFRAME_FRAME] : MANAGED_ABSENT,
		.cframe_previous = minor == 11 ? PYTHON_CFRAME_PREVIOUS : MANAGED_ABSENT,
		.frame_previous = at[PY_FRAME_PREVIOUS],
		.frame_code = at[PY_FRAME_CODE],
		.frame_instruction = at[PY_FRAME_INSTRUCTION],
		.frame_entry = minor >= 11 ? at[PY_FRAME_ENTRY] : MANAGED_ABSENT,
		.entry_owner = minor >= 12 ? PYTHON_ENTRY_OWNER : 0,
		.code_first_line = at[PY_CODE_FIRST_LINE],
		.code_name = at[PY_CODE_QUALIFIED_NAME],
		.code_file = at[PY_CODE_FILE],
		.code_line_table = at[PY_CODE_LINES],
		.object_length = at[PY_STRING_LENGTH],
		.string_ascii = at[PY_STRING_ASCII_DATA],
	};
	return !python->note;
}

static bool describe_file(const struct loaded_file *program,
			  struct managed_description *description)
{
	struct python python = { 0 };

	return python_layout_load(&python.layout, program) == PYTHON_KNOWN &&
	       describe(&python, description);
}

static struct managed_stack *walk_waiting(struct python *python, uint64_t thread_pointer)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return python_threads_walk(&python->threads, &python->memory, thread_pointer,
				   now.tv_sec * NS_PER_S + now.tv_nsec);
}

static void expand(void *state, const struct user_snapshot *snapshot, struct merged_stack *stack)
{
	const struct managed_stack *frames = snapshot->managed;
	autofree struct managed_stack *walked = NULL;
	uint64_t functions[MANAGED_MAX_FRAMES];
	struct python *python = state;

	if (python->note || (frames && frames->kind != MANAGED_PYTHON))
		return;
	if (!frames && snapshot->is_still_waiting)
		frames = walked = walk_waiting(python, snapshot->thread_pointer);
	if (!frames || frames->count > MANAGED_MAX_FRAMES)
		return;
	for (uint32_t i = 0; i < frames->count; i++)
		functions[i] =
			python_code_place(&python->code, &python->memory, &frames->frames[i]);
	python_merge(&python->layout, frames, functions, stack);
}

static const char *note(void *state)
{
	return ((const struct python *)state)->note;
}

static void name(void *state, uint64_t address, uint64_t function, struct source_names *names)
{
	(void)address;
	python_code_name(&((const struct python *)state)->code, function, names);
}

const struct runtime python_runtime = {
	.claims_file = claims_file,
	.detect_in_process = detect,
	.describe = describe,
	.describe_file = describe_file,
	.free = free_python,
	.omits_frame_pointers = true,
	.expand = expand,
	.note = note,
	.name = name,
};
