#include "profile/fold.h"

#include "profile/labels.h"
#include "profile/rounding.h"

struct stack_key {
	uint32_t thread_name;
	uint32_t stack;
	uint32_t object_name;
	uint32_t state;
	struct waker waker; /* by its name, not as a thread */
};

void folder_add(struct folder *folder, const struct span *span)
{
	const struct waker *waker = folder->view->wakers ? span_waker(span) : NULL;
	double weight = span_weight(folder->recording, folder->view, span);
	struct stack_key key = {
		.thread_name = span->name,
		.stack = span->stack,
		.object_name = span_object_name(folder->recording, folder->view, span),
		.state = span->state,
	};

	if (waker) {
		key.waker = *waker;
		key.waker.thread = NO_THREAD;
		key.waker.name = recording_waker_name(folder->recording, waker);
	}
	if (weight > 0)
		*vec_at(&folder->weights, intern_add(&folder->keys, &key, sizeof(key))) += weight;
}

static uint32_t node_for(struct labeller *labeller, const struct stack_key *key, label_list *path)
{
	uint32_t node = 0;

	path->count = 0;
	vec_push(path, labeller_state(labeller, key->state));
	if (key->object_name)
		vec_push(path, labeller_object(labeller, key->object_name));
	labeller_add_stack(labeller, key->stack, path);
	vec_push(path, labeller_thread(labeller, key->thread_name));
	while (path->count)
		node = flame_child(labeller->flame, node, path->items[--path->count]);
	if (key->waker.kind != WAKER_NONE)
		labeller_add_waker(labeller, &key->waker, path);
	vec_each(label, path)
		node = flame_child(labeller->flame, node, *label);
	return node;
}

void folder_finish(struct folder *folder, struct flame *flame)
{
	const struct view *view = folder->view;
	cleanup(labeller_free) struct labeller labeller = { folder->recording, flame,
							    .lines = view->lines };
	autovec label_list path = { 0 };
	double carried = 0;

	flame_init(flame);
	flame->unit = view->weight == WEIGHT_TIME ? FLAME_NANOSECONDS : FLAME_OCCURRENCES;
	flame->counted = view->weight == WEIGHT_EVENT ? view->event : "waits";
	for (uint32_t row = 0; row < folder->weights.count; row++) {
		const struct stack_key *key = intern_key(&folder->keys, row);
		uint64_t weight = round_carrying(folder->weights.items[row], &carried);

		if (weight)
			flame_add(flame, node_for(&labeller, key, &path), key->state, weight);
	}
	intern_free(&folder->keys);
	vec_free(&folder->weights);
	flame_finish(flame);
}
