#include "runtimes/v8/v8.h"

#include "runtimes/v8/frames.h"

struct v8 {
	struct v8_layout layout;
	char *note; /* NULL unless the layout is unknown */
	struct v8_frames frames;
};

/* V8 is in libnode, or else in the program, which may have any name. */
static bool claims_file(const char *path, struct file *file, const struct image *image)
{
	struct v8_layout layout;

	return (image->entry || strstr(path, "/libnode")) &&
	       v8_layout_load(&layout, &(struct loaded_file){ file, image, 0 }) != V8_ABSENT;
}

static void *detect(struct runtime_host *host)
{
	autofree struct v8 *v8 = xcalloc(1, sizeof(*v8));
	enum v8_finding finding;
	struct loaded_file loaded;

	if (!host->find_claimed(host, &v8_runtime, &loaded))
		return NULL;
	finding = v8_layout_load(&v8->layout, &loaded);
	if (finding == V8_ABSENT)
		return NULL;
	if (finding == V8_UNKNOWN)
		v8->note = xasprintf("This build of V8 %u.%u is unknown, so JavaScript has names "
				     "only if Node runs with --perf-basic-prof "
				     "--interpreted-frames-native-stack.",
				     v8->layout.major, v8->layout.minor);
	v8->frames.heap =
		(struct v8_heap){ host, &v8->layout, v8_layout_describe(&v8->layout), NULL };
	return take(v8);
}

static void free_v8(void *state)
{
	struct v8 *v8 = state;

	v8_frames_free(&v8->frames);
	free(v8->note);
	free(v8);
}

static bool describe(void *state, struct managed_description *description)
{
	const struct v8 *v8 = state;

	description->kind = MANAGED_V8;
	description->v8 = v8->frames.heap.shape;
	return !v8->note;
}

static void expand(void *state, const struct user_snapshot *snapshot, struct merged_stack *stack)
{
	struct v8 *v8 = state;

	if (!v8->note)
		v8_frames_expand(&v8->frames, snapshot, stack);
}

static const char *note(void *state)
{
	return ((const struct v8 *)state)->note;
}

static void name(void *state, uint64_t address, uint64_t function, struct source_names *names)
{
	(void)address;
	v8_functions_name(&((const struct v8 *)state)->frames.functions, function - V8_FIRST_CHAIN,
			  names);
}

const struct runtime v8_runtime = {
	.claims_file = claims_file,
	.links_generated_code = true,
	.detect_in_process = detect,
	.describe = describe,
	.free = free_v8,
	.expand = expand,
	.note = note,
	.name = name,
};
