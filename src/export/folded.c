#include "export/folded.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "profile/rounding.h"

/* The format has no escapes, so a name's semicolons become colons. */
static void append_frame(struct buffer *line, const struct flame *flame, uint32_t label)
{
	static const char *const suffixes[FLAME_KIND_COUNT] = {
		[FLAME_INLINED] = "_[i]",
		[FLAME_JIT] = "_[j]",
		[FLAME_KERNEL] = "_[k]",
	};
	const char *name = flame_label_name(flame, label);
	const char *suffix = suffixes[flame_label(flame, label)->kind] ?: "";
	size_t start = line->count;

	buffer_add(line, name, strlen(name));
	for (size_t i = start; i < line->count; i++)
		if (line->items[i] == ';')
			line->items[i] = ':';
	buffer_add(line, suffix, strlen(suffix));
	buffer_add(line, ";", 1);
}

void folded_write(FILE *out, const struct flame *flame)
{
	const struct flame_node *nodes = flame->nodes.items;
	double unit = flame->unit == FLAME_NANOSECONDS ? NS_PER_US : 1, carried = 0;
	autovec struct buffer line = { 0 };
	autovec VEC(size_t) starts = { 0 };

	for (uint32_t at = nodes[0].first_child; at;) {
		vec_push(&starts, line.count);
		append_frame(&line, flame, nodes[at].label);

		uint64_t weight = nodes[at].self
					  ? round_carrying((double)nodes[at].self / unit, &carried)
					  : 0;

		if (weight) {
			fwrite(line.items, 1, line.count - 1, out);
			fprintf(out, " %" PRIu64 "\n", weight);
		}
		if (nodes[at].first_child) {
			at = nodes[at].first_child;
			continue;
		}
		for (; at && !nodes[at].next_sibling; at = nodes[at].parent)
			starts.count--;
		if (at)
			line.count = starts.items[--starts.count];
		at = nodes[at].next_sibling;
	}
}
