#include "profile/diff.h"

#include "profile/rounding.h"

/* For each of the side's nodes, the merged one with the same path. The caller frees it. */
static uint32_t *merge_paths(struct flame *merged, const struct flame *side)
{
	uint32_t label_count = intern_count(&side->labels);
	autofree uint32_t *labels = xcalloc(label_count, sizeof(*labels));
	uint32_t *places = xcalloc(side->nodes.count, sizeof(*places));

	for (uint32_t label = 0; label < label_count; label++)
		labels[label] = flame_label_id(merged, flame_label_name(side, label),
					       flame_label(side, label)->kind);
	for (size_t i = 1; i < side->nodes.count; i++) {
		const struct flame_node *node = &side->nodes.items[i];

		places[i] = flame_child(merged, places[node->parent], labels[node->label]);
	}
	return places;
}

static void add_side(struct diff *diff, const struct flame *side, bool is_before, double scale)
{
	autofree uint32_t *places = merge_paths(&diff->flame, side);
	const struct flame_node *nodes = side->nodes.items;
	double carried[STATE_COUNT] = { 0 };

	vec_at(&diff->nodes, diff->flame.nodes.count - 1);
	for (uint32_t node = 0; node < side->nodes.count; node++) {
		for (int state = 0; nodes[node].self && state < STATE_COUNT; state++) {
			struct change *change = &diff->nodes.items[places[node]].by_state[state];
			uint64_t weight = flame_self_in_state(nodes, node, state);

			if (weight && scale != 1)
				weight = round_carrying((double)weight * scale, &carried[state]);
			*(is_before ? &change->before : &change->after) = weight;
		}
	}
}

void diff_init(struct diff *diff, const struct flame *before, const struct flame *after,
	       double before_scale)
{
	*diff = (struct diff){ 0 };
	flame_init(&diff->flame);
	diff->flame.unit = after->unit;
	diff->flame.counted = after->counted;
	add_side(diff, before, true, before_scale);
	add_side(diff, after, false, 1);

	struct diff_node *nodes = diff->nodes.items;

	for (uint32_t node = 0; node < diff->nodes.count; node++) {
		for (int state = 0; state < STATE_COUNT; state++) {
			struct change own = nodes[node].by_state[state];

			change_add(&nodes[node].self, own);
			flame_add(&diff->flame, node, state, MAX(own.before, own.after));
		}
	}
	for (size_t node = diff->nodes.count - 1; node; node--)
		for (int state = 0; state < STATE_COUNT; state++)
			change_add(&nodes[diff->flame.nodes.items[node].parent].by_state[state],
				   nodes[node].by_state[state]);
	flame_finish(&diff->flame);
}

void diff_free(struct diff *diff)
{
	flame_free(&diff->flame);
	vec_free(&diff->nodes);
}

struct change diff_total(const struct diff *diff, uint32_t node)
{
	struct change total = { 0 };

	for (int state = 0; state < STATE_COUNT; state++)
		change_add(&total, diff->nodes.items[node].by_state[state]);
	return total;
}

struct change diff_self_in_state(const struct diff *diff, uint32_t node, enum thread_state state)
{
	const struct flame_node *nodes = diff->flame.nodes.items;
	struct change own = diff->nodes.items[node].by_state[state];

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
		own.before -= diff->nodes.items[child].by_state[state].before;
		own.after -= diff->nodes.items[child].by_state[state].after;
	}
	return own;
}
