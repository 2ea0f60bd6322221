#include "profile/digest.h"

#include "profile/rounding.h"

struct row_key {
	uint32_t part;
	uint32_t state;
	uint32_t thread_name;
	uint32_t stack;
};

struct row {
	struct row_key key;
	struct digest_weight weight;
	double importance;
};

struct rows {
	const struct recording *recording;
	const struct view *view;
	struct intern keys;
	VEC(struct row) list;
};

static void rows_free(struct rows *rows)
{
	intern_free(&rows->keys);
	vec_free(&rows->list);
}

static void add_weight(struct digest_weight *sum, struct digest_weight more)
{
	sum->ns += more.ns;
	sum->waits += more.waits;
	sum->occurrences += more.occurrences;
}

static void add_span(void *context, const struct span *span)
{
	struct rows *rows = context;
	struct row_key key = { rows->recording->threads.items[span->thread].part, span->state,
			       span->name, span->stack };
	struct row *row = vec_at(&rows->list, intern_add(&rows->keys, &key, sizeof(key)));
	double weight = span_weight(rows->recording, rows->view, span);

	row->key = key;
	row->importance += MAX(weight, 0);
	add_weight(&row->weight,
		   (struct digest_weight){ span->ns, span->waits,
					   rows->view->weight == WEIGHT_EVENT ? weight : 0 });
}

static uint32_t child_of(struct digest *digest, struct intern *edges, uint32_t parent,
			 uint32_t item)
{
	uint32_t edge[] = { parent, item };
	uint32_t child = STATE_COUNT + intern_add(edges, edge, sizeof(edge));
	const struct digest_node *above = &digest->nodes.items[parent];

	if (child == digest->nodes.count)
		vec_push(&digest->nodes, (struct digest_node){ .parent = parent,
							       .item = item,
							       .depth = above->depth + 1,
							       .state = above->state });
	return child;
}

/* A parent weighs at least as much as its child and has a lower number, so it ranks before it. */
static int heaviest_first(const void *left, const void *right, void *context)
{
	const struct digest_node *nodes = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(nodes[b].total, nodes[a].total) ?: COMPARE(a, b);
}

static void grow(struct digest *digest, const struct recording *recording, const struct row *row,
		 const struct row *end)
{
	cleanup(intern_free) struct intern edges = { 0 };
	autovec VEC(uint32_t) frames = { 0 };

	for (uint32_t state = 0; state < STATE_COUNT; state++)
		vec_push(&digest->nodes, (struct digest_node){ .item = state, .state = state });
	for (; row < end; row++) {
		uint32_t node = child_of(digest, &edges, row->key.state, row->key.thread_name);

		for (uint32_t at = row->key.stack; at != EMPTY_STACK;
		     at = recording_caller(recording, at))
			vec_push(&frames, recording->stacks.items[at].frame);
		while (frames.count)
			node = child_of(digest, &edges, node, frames.items[--frames.count]);
		add_weight(&digest->nodes.items[node].own, row->weight);
		digest->nodes.items[node].total += row->importance;
	}

	struct digest_node *nodes = digest->nodes.items;

	for (size_t i = digest->nodes.count; i-- > STATE_COUNT;) {
		nodes[nodes[i].parent].total += nodes[i].total;
		vec_push(&digest->ranking, (uint32_t)i);
	}
	if (digest->ranking.count)
		qsort_r(digest->ranking.items, digest->ranking.count, sizeof(uint32_t),
			heaviest_first, nodes);
}

static int by_key(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->key.part, b->key.part) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

struct error *digest_each(const struct profile *profile, const struct view *view,
			  digest_visitor *visit, void *context)
{
	cleanup(rows_free) struct rows rows = { .recording = profile->recording, .view = view };

	TRY(spans_each(profile, view, add_span, &rows));
	vec_sort(&rows.list, by_key);
	for (size_t first = 0, end = 0; first < rows.list.count; first = end) {
		uint32_t part = rows.list.items[first].key.part;
		struct digest digest = { 0 };

		while (end < rows.list.count && rows.list.items[end].key.part == part)
			end++;
		grow(&digest, rows.recording, rows.list.items + first, rows.list.items + end);
		visit(context, &rows.recording->parts.items[part], &digest);
		vec_free(&digest.nodes);
		vec_free(&digest.ranking);
		vec_free(&digest.samples);
	}
	return NULL;
}

static void add_sample(struct digest *digest, uint32_t node, bool folded,
		       struct digest_weight weight, struct digest_weight *carried)
{
	struct digest_sample sample = {
		.node = node,
		.folded = folded,
		.ns = round_carrying(weight.ns, &carried->ns),
		.waits = round_carrying(weight.waits, &carried->waits),
		.occurrences = round_carrying(weight.occurrences, &carried->occurrences),
	};

	if (sample.ns || sample.waits || sample.occurrences)
		vec_push(&digest->samples, sample);
}

void digest_fold(struct digest *digest, size_t kept, uint32_t max_depth)
{
	const struct digest_node *nodes = digest->nodes.items;
	autofree bool *is_kept = xcalloc(digest->nodes.count, sizeof(*is_kept));
	autofree struct digest_weight *below = xcalloc(digest->nodes.count, sizeof(*below));
	struct digest_weight carried = { 0 };

	for (size_t i = 0; i < MIN(kept, digest->ranking.count); i++)
		is_kept[digest->ranking.items[i]] = true;
	digest->samples.count = 0;
	for (uint32_t i = (uint32_t)digest->nodes.count; i--;) {
		if (!nodes[i].depth || (is_kept[i] && nodes[i].depth <= max_depth)) {
			add_sample(digest, i, false, nodes[i].own, &carried);
			add_sample(digest, i, true, below[i], &carried);
		} else {
			add_weight(&below[nodes[i].parent], nodes[i].own);
			add_weight(&below[nodes[i].parent], below[i]);
		}
	}
}
