/* Finds where the weight changed, and names each place as its programmer would know it. */
#include "base/buffer.h"
#include "base/text.h"
#include "export/comparison_places.h"

#define NAMED_FRAMES 4

static enum flame_kind kind_of(const struct flame *flame, uint32_t node)
{
	return flame_label(flame, flame->nodes.items[node].label)->kind;
}

static const char *name_of(const struct flame *flame, uint32_t node)
{
	return flame_label_name(flame, flame->nodes.items[node].label);
}

/* The C library's inner functions and the start of a thread look the same in every program. */
static bool is_telling(const struct flame *flame, uint32_t node)
{
	static const char *const plumbing[] = {
		"_start",	   "start_thread", "clone",
		"clone3",	   "syscall",	   "nanosleep",
		"clock_nanosleep", "futex_wait",   "lll_mutex_lock_optimized",
	};
	enum flame_kind kind = kind_of(flame, node);
	const char *name = name_of(flame, node);

	if (kind != FLAME_USER && kind != FLAME_INLINED && kind != FLAME_JIT)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(plumbing); i++)
		if (!strcmp(name, plumbing[i]))
			return false;
	return !text_starts(name, "__");
}

/* Under --wakers a stack goes on past its state, with frames of another thread. */
static uint32_t own_leaf(const struct flame *flame, uint32_t leaf)
{
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent)
		if (kind_of(flame, node) == FLAME_STATE)
			return node;
	return leaf;
}

/* A stack with no telling frame, as a kernel thread's, goes by its last frame of any kind. */
static uint32_t last_telling(const struct flame *flame, uint32_t leaf)
{
	for (uint32_t node = leaf; node; node = flame->nodes.items[node].parent)
		if (is_telling(flame, node))
			return node;
	return kind_of(flame, leaf) == FLAME_STATE ? flame->nodes.items[leaf].parent : leaf;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (change_size(a->change) != change_size(b->change))
		return COMPARE(change_size(b->change), change_size(a->change));
	return COMPARE(a->node, b->node) ?: COMPARE(a->state, b->state);
}

void comparison_rank(const struct diff *diff, place_list *grew, place_list *shrank)
{
	cleanup(intern_free) struct intern keys = { 0 };
	autovec place_list places = { 0 };

	for (uint32_t node = 0; node < diff->nodes.count; node++) {
		for (int state = 0; diff->flame.nodes.items[node].self && state < STATE_COUNT;
		     state++) {
			struct change own = diff_self_in_state(diff, node, state);

			if (!own.before && !own.after)
				continue;

			uint32_t key[] = { last_telling(&diff->flame, own_leaf(&diff->flame, node)),
					   (uint32_t)state };
			struct place *place = vec_at(&places, intern_add(&keys, key, sizeof(key)));

			place->node = key[0];
			place->state = state;
			change_add(&place->change, own);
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

	for (int named = 0; flame->nodes.items[node].parent;
	     node = flame->nodes.items[node].parent) {
		const char *joint = named ? " < " : ": ";

		if (named == NAMED_FRAMES || (named && !is_telling(flame, node)))
			continue;
		buffer_add(&frames, joint, strlen(joint));
		buffer_add(&frames, name_of(flame, node), strlen(name_of(flame, node)));
		named++;
	}
	buffer_add(&frames, "", 1);
	return xasprintf("%s%s", name_of(flame, node), (const char *)frames.items);
}
