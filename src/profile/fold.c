#include "profile/fold.h"

#include "profile/labels.h"
#include "profile/rounding.h"

struct row_key {
	uint32_t thread_name;
	uint32_t stack;
	uint32_t state;
};

struct folder {
	const struct recording *recording;
	const struct view *view;
	struct intern keys;
	VEC(double) weights;
};

static void add_span(void *context, const struct span *span)
{
	struct folder *folder = context;
	double weight = span_weight(folder->recording, folder->view, span);
	struct row_key key = { folder->recording->threads.items[span->thread].last.name,
			       span->stack, span->state };

	if (weight > 0)
		*vec_at(&folder->weights, intern_add(&folder->keys, &key, sizeof(key))) += weight;
}

static uint32_t row_node(struct labeller *labeller, const struct row_key *key, label_list *path)
{
	uint32_t node = 0;

	path->count = 0;
	vec_push(path, labeller_state(labeller, key->state));
	labeller_add_stack(labeller, key->stack, path);
	vec_push(path, labeller_thread(labeller, key->thread_name));
	for (size_t i = path->count; i--;)
		node = flame_child(labeller->flame, node, path->items[i]);
	return node;
}

struct error *fold_flame(const struct profile *profile, const struct view *view,
			 struct flame *flame)
{
	struct folder folder = { .recording = profile->recording, .view = view };
	cleanup(labeller_free) struct labeller labeller = { profile->recording, flame,
							    .lines = view->lines };
	autovec label_list path = { 0 };
	struct error *error = spans_each(profile, view, add_span, &folder);
	double carried = 0;

	flame_init(flame);
	flame->unit = view->weight == WEIGHT_TIME ? FLAME_NANOSECONDS : FLAME_OCCURRENCES;
	flame->counted = view->weight == WEIGHT_EVENT ? view->event : "waits";
	for (uint32_t row = 0; row < folder.weights.count; row++) {
		const struct row_key *key = intern_key(&folder.keys, row);
		uint64_t weight = round_carrying(folder.weights.items[row], &carried);

		if (weight)
			flame_add(flame, row_node(&labeller, key, &path), key->state, weight);
	}
	intern_free(&folder.keys);
	vec_free(&folder.weights);
	flame_finish(flame);
	return error;
}
