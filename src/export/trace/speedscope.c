/* A speedscope file. Its frames are the labels of the report's flame, under the same numbers. */
#include "export/trace/speedscope.h"
#include "base/buffer.h"
#include "base/json.h"

/* speedscope builds every profile as it opens the file, and lists them all in one menu. */
#define THREAD_PROFILES_MAX 64

/* The nodes at which one thread name's stacks end. */
struct thread_profile {
	uint32_t root;
	uint64_t running;
	uint64_t total;
	VEC(uint32_t) leaves;
};

typedef VEC(struct thread_profile) thread_profiles;

/* Most threads live equally long, so wall time alone would not tell the busy from the idle. */
static int busiest_first(const void *left, const void *right)
{
	const struct thread_profile *a = left, *b = right;

	return COMPARE(b->running, a->running) ?:
		       COMPARE(b->total, a->total) ?: COMPARE(a->root, b->root);
}

static void find_threads(const struct flame *flame, thread_profiles *threads)
{
	autofree uint32_t *owners = xcalloc(flame->nodes.count, sizeof(*owners));

	for (uint32_t at = 1; at < flame->nodes.count; at++) {
		const struct flame_node *node = &flame->nodes.items[at];

		owners[at] = node->parent ? owners[node->parent] : (uint32_t)threads->count;
		if (!node->parent)
			vec_push(threads,
				 (struct thread_profile){ .root = at,
							  .running = node->by_state[STATE_RUNNING],
							  .total = flame_total(node) });

		struct thread_profile *thread = vec_at(threads, owners[at]);

		if (node->self)
			vec_push(&thread->leaves, at);
	}
	vec_sort(threads, busiest_first);
}

static void write_frames(struct json *json, const struct flame *flame)
{
	/* speedscope shows a frame's file beside its name, and gives one file similar colours. */
	static const char *const files[FLAME_KIND_COUNT] = {
		[FLAME_THREAD] = "[thread]", [FLAME_INLINED] = "[inlined]",
		[FLAME_JIT] = "[jit]",	     [FLAME_KERNEL] = "[kernel]",
		[FLAME_STATE] = "[state]",   [FLAME_OBJECT] = "[object]",
	};

	json_object(json, "shared");
	json_array(json, "frames");
	for (uint32_t label = 0; label < intern_count(&flame->labels); label++) {
		const char *file = files[flame_label(flame, label)->kind];

		json_object(json, NULL);
		json_string(json, "name", flame_label_name(flame, label));
		if (file)
			json_string(json, "file", file);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

static void write_stack(struct json *json, const struct flame *flame, uint32_t leaf, uint32_t below)
{
	autovec VEC(uint32_t) path = { 0 };

	for (uint32_t at = leaf; at != below; at = flame->nodes.items[at].parent)
		vec_push(&path, flame->nodes.items[at].label);
	json_array(json, NULL);
	for (size_t i = path.count; i--;)
		json_uint(json, NULL, path.items[i]);
	json_end(json);
}

static void write_profile(struct json *json, const struct flame *flame, const char *name,
			  const thread_profiles *threads, bool thread_frames)
{
	uint64_t total = 0;

	json_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", name);
	json_string(json, "unit", flame->unit == FLAME_NANOSECONDS ? "nanoseconds" : "none");
	json_array(json, "samples");
	vec_each(thread, threads)
		vec_each(leaf, &thread->leaves)
			write_stack(json, flame, *leaf, thread_frames ? 0 : thread->root);
	json_end(json);
	json_array(json, "weights");
	vec_each(thread, threads) {
		vec_each(leaf, &thread->leaves)
			json_uint(json, NULL, flame->nodes.items[*leaf].self);
		total += thread->total;
	}
	json_end(json);
	json_uint(json, "startValue", 0);
	json_uint(json, "endValue", total);
	json_end(json);
}

/* The name is the only free text in the format, so it carries the notes. */
static void write_name(struct json *json, const struct report *report)
{
	autovec struct buffer name = { 0 };

	buffer_add(&name, report->caption.title, strlen(report->caption.title));
	vec_each(note, &report->notes) {
		buffer_add(&name, " | ", 3);
		buffer_add(&name, *note, strlen(*note));
	}
	buffer_add(&name, "", 1);
	json_string(json, "name", (const char *)name.items);
}

static char *name_of_all(const struct report *report, size_t thread_count)
{
	const struct flame *flame = &report->flame;
	bool counts = flame->unit == FLAME_OCCURRENCES;

	return xasprintf(
		"all threads%s%s%s", counts ? ", by " : "", counts ? flame->counted : "",
		thread_count > THREAD_PROFILES_MAX ? " (only the busiest are listed singly)" : "");
}

struct error *speedscope_write(FILE *out, const struct report *report)
{
	const struct flame *flame = &report->flame;
	struct json json = { .out = out, .line_depth = 3 };
	autovec thread_profiles threads = { 0 };

	find_threads(flame, &threads);

	autofree char *all = name_of_all(report, threads.count);

	json_object(&json, NULL);
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", "offcpu");
	json_uint(&json, "activeProfileIndex", 0);
	write_name(&json, report);
	write_frames(&json, flame);
	json_array(&json, "profiles");
	write_profile(&json, flame, all, &threads, true);
	for (size_t i = 0; i < MIN(threads.count, THREAD_PROFILES_MAX); i++) {
		struct thread_profile *thread = &threads.items[i];
		const char *name = flame_label_name(flame, flame->nodes.items[thread->root].label);

		write_profile(&json, flame, name, &(thread_profiles){ thread, 1, 1 }, false);
	}
	json_end(&json);
	json_end(&json);
	vec_each(thread, &threads)
		vec_free(&thread->leaves);
	return NULL;
}
