#include "analysis/trail.h"

#include "analysis/traits.h"
#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/labels.h"

#define AGREED_SHARE 0.9

enum use {
	USE_NAMED,
	USE_UNNAMED,
	USE_KERNEL,
	USE_LIBRARY, /* the C or C++ library: only the function that was called tells anything */
	USE_NEVER,
};

static enum use use_of(const struct recording *recording, const struct frame *frame)
{
	static const char *const libraries[] = { "libc.so", "libc-2.", "libpthread", "libstdc++",
						 "ld-" };
	const char *function = recording_function(recording, frame);

	if (frame->kind == FRAME_KERNEL)
		return strstr(function, "schedule") || strstr(function, "wake") ? USE_NEVER
										: USE_KERNEL;
	if (frame->kind == FRAME_MARKER)
		return USE_UNNAMED;
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (text_starts(frame_file_name(recording, frame), libraries[i]))
			return *function && !text_starts(function, "__") ? USE_LIBRARY : USE_NEVER;
	if (!frame->name_count)
		return USE_UNNAMED;
	return traits_is_plumbing(function) ? USE_NEVER : USE_NAMED;
}

static struct trail_frame leaf_of(struct trails *trails, uint32_t stack)
{
	const struct recording *recording = trails->recording;
	struct trail_frame *known = vec_at(&trails->frames, recording->stacks.items[stack].frame);

	if (!known->known) {
		const struct frame *frame = recording_leaf(recording, stack);
		autofree char *text = frame_text(recording, frame, 0, false);

		*known = (struct trail_frame){ true, use_of(recording, frame),
					       intern_string(&trails->names, text) };
	}
	return *known;
}

static void add(struct trail *trail, uint32_t name)
{
	if (trail->count < TRAIL_FRAMES)
		trail->names[trail->count++] = name;
}

/* The library call, then the named frames; or else the unnamed ones; or else the kernel's. */
static struct trail cut_down(struct trails *trails, uint32_t stack)
{
	struct trail by_use[USE_KERNEL + 1] = { 0 }, trail = { 0 };

	for (; stack && by_use[USE_NAMED].count < TRAIL_FRAMES;
	     stack = recording_caller(trails->recording, stack)) {
		struct trail_frame frame = leaf_of(trails, stack);

		if (frame.use <= USE_KERNEL)
			add(&by_use[frame.use], frame.name);
		else if (frame.use == USE_LIBRARY && !by_use[USE_NAMED].count &&
			 !by_use[USE_UNNAMED].count)
			trail = (struct trail){ 1, { frame.name } };
	}

	const struct trail *rest = by_use;

	while (!rest->count && rest < &by_use[USE_KERNEL])
		rest++;
	for (uint32_t i = 0; i < rest->count; i++)
		add(&trail, rest->names[i]);
	return trail;
}

uint32_t trails_of_stack(struct trails *trails, uint32_t stack)
{
	uint32_t *known = vec_at(&trails->of_stacks, stack);

	if (!*known) {
		struct trail trail = cut_down(trails, stack);

		*known = intern_add(&trails->all, &trail, sizeof(trail)) + 1;
	}
	return *known - 1;
}

void trails_init(struct trails *trails, const struct recording *recording)
{
	*trails = (struct trails){ .recording = recording };
	trails_of_stack(trails, EMPTY_STACK);
}

/* Keeps the trails with the heaviest name at this depth, and returns their weight. */
static double narrow(const struct trails *trails, trail_list *list, uint32_t depth, uint32_t *name)
{
	cleanup(intern_free) struct intern names = { 0 };
	autovec VEC(double) weights = { 0 };
	double best = 0;
	size_t kept = 0;

	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);

		if (depth >= trail->count)
			continue;

		double *weight =
			vec_at(&weights, intern_add(&names, &trail->names[depth], sizeof(*name)));

		*weight += each->weight;
		if (*weight > best) {
			best = *weight;
			*name = trail->names[depth];
		}
	}
	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);

		if (depth < trail->count && trail->names[depth] == *name)
			list->items[kept++] = *each;
	}
	list->count = kept;
	return best;
}

char *trails_describe(const struct trails *trails, trail_list *list)
{
	struct buffer text = { 0 };
	double total = 0, agreed = AGREED_SHARE;

	vec_each(each, list)
		total += each->weight;
	for (uint32_t depth = 0, name = 0; depth < TRAIL_FRAMES; depth++) {
		double weight = narrow(trails, list, depth, &name);

		if (weight <= 0)
			break;

		bool parts = weight < agreed * total;
		autofree char *step =
			xasprintf("%s%s%s%s%s", depth ? " < " : "",
				  intern_text(&trails->names, name), parts ? " (" : "",
				  parts ? units_share(weight, total).text : "", parts ? ")" : "");

		buffer_add(&text, step, strlen(step));
		if (parts)
			agreed = AGREED_SHARE / 2 * weight / total;
	}
	if (text.count)
		buffer_add(&text, "", 1);
	return (char *)text.items;
}

void trails_free(struct trails *trails)
{
	intern_free(&trails->names);
	intern_free(&trails->all);
	vec_free(&trails->of_stacks);
	vec_free(&trails->frames);
}
