/* Finds where the weight changed, and names each place as its programmer would know it. */
#include "export/comparison_places.h"
#include "base/buffer.h"
#include "profile/labels.h"

#define NAMED_STEPS 5

static enum flame_kind kind_of(const struct flame *flame, uint32_t node)
{
	return flame_label(flame, flame->nodes.items[node].label)->kind;
}

static const char *name_of(const struct flame *flame, uint32_t node)
{
	return flame_label_name(flame, flame->nodes.items[node].label);
}

/*
 * A flame keeps only names, so their roles come from the recordings. Kernel names are kept apart.
 */
static void learn_roles(const struct flame *flame, const struct report *side, uint8_t (*roles)[2])
{
	vec_each(frame, &side->recording->frames) {
		for (uint32_t nth = 0; nth < MAX(frame->name_count, 1); nth++) {
			autofree char *text =
				frame_text(side->recording, frame, nth, side->view->lines);
			uint32_t name = intern_find(&flame->names, text, strlen(text));

			if (name != INTERN_NONE)
				roles[name][frame->kind == FRAME_KERNEL] =
					role_of(side->recording, frame, nth);
		}
	}
}

/* Under --wakers a stack goes on past its state, with frames of another thread. */
static uint32_t own_leaf(const struct flame *flame, uint32_t leaf)
{
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent)
		if (kind_of(flame, node) == FLAME_STATE)
			return node;
	return leaf;
}

/* Sets the place's trail, and as its node the first function there that is not the C library's. */
static void follow_trail(const struct flame *flame, uint8_t (*name_roles)[2], uint32_t leaf,
			 struct place *place)
{
	autovec VEC(uint32_t) nodes = { 0 };
	autovec VEC(uint8_t) roles = { 0 };
	size_t picked[TRAIL_STEPS];
	bool managed = false;

	place->node = leaf;
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent) {
		const struct flame_label *label =
			flame_label(flame, flame->nodes.items[node].label);

		if (label->kind == FLAME_STATE) {
			place->node = flame->nodes.items[node].parent;
		} else if (label->kind == FLAME_OBJECT) {
			place->object = flame->nodes.items[node].label;
		} else if (label->kind != FLAME_THREAD) {
			managed |= label->kind == FLAME_JIT;
			vec_push(&nodes, node);
			vec_push(&roles, name_roles[label->name][label->kind == FLAME_KERNEL]);
		}
	}
	place->steps = trail_pick(roles.items, roles.count, managed, picked);
	for (size_t i = place->steps; i--;) {
		place->trail[i] = *vec_at(&nodes, picked[i]);
		if (*vec_at(&roles, picked[i]) != ROLE_CALL)
			place->node = place->trail[i];
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (change_size(a->change) != change_size(b->change))
		return COMPARE(change_size(b->change), change_size(a->change));
	return COMPARE(a->node, b->node) ?: COMPARE(a->state, b->state);
}

void comparison_rank(const struct comparison *comparison, place_list *grew, place_list *shrank)
{
	const struct diff *diff = &comparison->diff;
	autofree uint8_t(*roles)[2] = xcalloc(intern_count(&diff->flame.names), sizeof(*roles));
	cleanup(intern_free) struct intern keys = { 0 };
	autovec place_list places = { 0 };
	autovec VEC(uint64_t) largest = { 0 };

	learn_roles(&diff->flame, comparison->before, roles);
	learn_roles(&diff->flame, comparison->after, roles);
	for (uint32_t node = 0; node < diff->nodes.count; node++) {
		for (int state = 0; diff->flame.nodes.items[node].self && state < STATE_COUNT;
		     state++) {
			struct place own = { .state = state,
					     .change = diff_self_in_state(diff, node, state) };

			if (!own.change.before && !own.change.after)
				continue;
			follow_trail(&diff->flame, roles, own_leaf(&diff->flame, node), &own);

			uint32_t key[] = { own.node, own.object, (uint32_t)state };
			uint32_t id = intern_add(&keys, key, sizeof(key));
			struct change sum = vec_at(&places, id)->change;

			/* The stack that changed most gives the place its trail. */
			if (change_size(own.change) >= *vec_at(&largest, id)) {
				largest.items[id] = change_size(own.change);
				places.items[id] = own;
			}
			change_add(&sum, own.change);
			places.items[id].change = sum;
		}
	}
	vec_sort(&places, compare_places);
	vec_each(place, &places) {
		place_list *list = place->change.after > place->change.before ? grew : shrank;

		if (change_size(place->change))
			vec_push(list, *place);
	}
}

char *comparison_name(const struct diff *diff, const struct place *place)
{
	const struct flame *flame = &diff->flame;
	autovec struct buffer frames = { 0 };
	uint32_t node = place->node;

	for (size_t i = 0; i < MIN(place->steps, NAMED_STEPS); i++) {
		const char *joint = i ? " < " : ": ", *name = name_of(flame, place->trail[i]);

		buffer_add(&frames, joint, strlen(joint));
		buffer_add(&frames, name, strlen(name));
	}
	while (flame->nodes.items[node].parent)
		node = flame->nodes.items[node].parent;
	buffer_add(&frames, "", 1);
	return xasprintf("%s%s%s%s", name_of(flame, node), place->object ? " " : "",
			 place->object ? flame_label_name(flame, place->object) : "",
			 (const char *)frames.items);
}
