#include "export/text/folded.h"

#include <ctype.h>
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

/* Readers would take the number in a leaf such as "worker 3" for the first column of a diff. */
static void join_final_number(struct buffer *line)
{
	size_t at = line->count - 1;

	while (at && (isdigit(line->items[at - 1]) || line->items[at - 1] == '.'))
		at--;
	if (at && at < line->count - 1 && line->items[at - 1] == ' ')
		line->items[at - 1] = '_';
}

static void visit_line(struct buffer *line, struct buffer *copy, uint32_t node,
		       folded_visitor *visit, void *context)
{
	/* The node's children need its name as it is. */
	copy->count = 0;
	buffer_add(copy, line->items, line->count - 1);
	buffer_add(copy, "", 1);
	join_final_number(copy);
	visit(context, node, (const char *)copy->items, copy->count - 1);
}

void folded_walk(const struct flame *flame, folded_visitor *visit, void *context)
{
	const struct flame_node *nodes = flame->nodes.items;
	autovec struct buffer line = { 0 };
	autovec struct buffer copy = { 0 };
	autovec VEC(size_t) starts = { 0 };

	for (uint32_t at = nodes[0].first_child; at;) {
		vec_push(&starts, line.count);
		append_frame(&line, flame, nodes[at].label);
		if (nodes[at].self)
			visit_line(&line, &copy, at, visit, context);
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

struct writer {
	FILE *out;
	const struct flame *flame;
	double carried;
};

static void write_line(void *context, uint32_t node, const char *stack, size_t bytes)
{
	struct writer *writer = context;
	double unit = writer->flame->unit == FLAME_NANOSECONDS ? NS_PER_US : 1;
	double self = (double)writer->flame->nodes.items[node].self;
	uint64_t weight = round_carrying(self / unit, &writer->carried);

	if (weight) {
		fwrite(stack, 1, bytes, writer->out);
		fprintf(writer->out, " %" PRIu64 "\n", weight);
	}
}

void folded_write(FILE *out, const struct flame *flame)
{
	folded_walk(flame, write_line, &(struct writer){ out, flame, 0 });
}
