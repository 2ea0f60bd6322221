/* A speedscope file. Its frames are the labels of the report's flame, under the same numbers. */
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "export/foreign.h"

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

static void write_frames(FILE *out, const struct flame *flame)
{
	/* speedscope shows a frame's file beside its name, and gives one file similar colours. */
	static const char *const files[FLAME_KIND_COUNT] = {
		[FLAME_THREAD] = "[thread]", [FLAME_INLINED] = "[inlined]", [FLAME_JIT] = "[jit]",
		[FLAME_KERNEL] = "[kernel]", [FLAME_STATE] = "[state]",
	};

	fputs("\"shared\":{\"frames\":[", out);
	for (uint32_t label = 0; label < intern_count(&flame->labels); label++) {
		const char *file = files[flame_label(flame, label)->kind];

		fputs(label ? ",\n{\"name\":" : "\n{\"name\":", out);
		text_write_json(out, flame_label_name(flame, label));
		if (file)
			fprintf(out, ",\"file\":\"%s\"", file);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void write_stack(FILE *out, const struct flame *flame, uint32_t leaf, uint32_t below)
{
	autovec VEC(uint32_t) path = { 0 };

	for (uint32_t at = leaf; at != below; at = flame->nodes.items[at].parent)
		vec_push(&path, flame->nodes.items[at].label);
	fputs("\n[", out);
	for (size_t i = path.count; i--;)
		fprintf(out, "%u%s", path.items[i], i ? "," : "");
	fputc(']', out);
}

static void write_profile(FILE *out, const struct flame *flame, const char *name,
			  const thread_profiles *threads, bool thread_frames)
{
	const char *comma = "";
	uint64_t total = 0;

	fputs("\n{\"type\":\"sampled\",\"name\":", out);
	text_write_json(out, name);
	fprintf(out, ",\"unit\":\"%s\",\"samples\":[",
		flame->unit == FLAME_NANOSECONDS ? "nanoseconds" : "none");
	vec_each(thread, threads) {
		vec_each(leaf, &thread->leaves) {
			fputs(comma, out);
			write_stack(out, flame, *leaf, thread_frames ? 0 : thread->root);
			comma = ",";
		}
	}
	fputs("],\n\"weights\":[", out);
	comma = "";
	vec_each(thread, threads) {
		vec_each(leaf, &thread->leaves) {
			fprintf(out, "%s%" PRIu64, comma, flame->nodes.items[*leaf].self);
			comma = ",";
		}
		total += thread->total;
	}
	fprintf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

/* The name is the only free text in the format, so it carries the notes. */
static void write_name(FILE *out, const struct report *report)
{
	autovec struct buffer name = { 0 };

	buffer_add(&name, report->caption.title, strlen(report->caption.title));
	vec_each(note, &report->notes) {
		buffer_add(&name, " | ", 3);
		buffer_add(&name, *note, strlen(*note));
	}
	buffer_add(&name, "", 1);
	fputs("\"name\":", out);
	text_write_json(out, (const char *)name.items);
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
	autovec thread_profiles threads = { 0 };

	find_threads(flame, &threads);

	autofree char *all = name_of_all(report, threads.count);

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"offcpu\",\"activeProfileIndex\":0,\n",
	      out);
	write_name(out, report);
	fputs(",\n", out);
	write_frames(out, flame);
	fputs(",\n\"profiles\":[", out);
	write_profile(out, flame, all, &threads, true);
	for (size_t i = 0; i < MIN(threads.count, THREAD_PROFILES_MAX); i++) {
		struct thread_profile *thread = &threads.items[i];
		const char *name = flame_label_name(flame, flame->nodes.items[thread->root].label);

		fputc(',', out);
		write_profile(out, flame, name, &(thread_profiles){ thread, 1, 1 }, false);
	}
	fputs("]}\n", out);
	vec_each(thread, &threads)
		vec_free(&thread->leaves);
	return NULL;
}
