/* Stacks merged into a tree: what every flame graph draws, and what folded stacks list. */
#pragma once

#include "base/intern.h"
#include "recording/state.h"

enum flame_kind {
	FLAME_ROOT,
	FLAME_THREAD,
	FLAME_USER,
	FLAME_INLINED,
	FLAME_JIT,
	FLAME_KERNEL,
	FLAME_MARKER, /* [truncated], [unsampled], [lost], [unknown] */
	FLAME_STATE,  /* [sleeping] and so on */
	FLAME_OBJECT, /* [on NAME] */
	FLAME_KIND_COUNT,
};

/* What a node shows. */
struct flame_label {
	uint32_t name; /* in `names`: clean text, without a suffix such as _[k] */
	uint32_t kind; /* enum flame_kind */
};

struct flame_node {
	uint32_t parent;
	uint32_t label;
	uint32_t first_child; /* 0 for none. Children are in the order of their names. */
	uint32_t next_sibling;
	uint64_t self;			/* of the stacks that end here */
	uint64_t by_state[STATE_COUNT]; /* of all stacks that pass through */
};

enum flame_unit {
	FLAME_NANOSECONDS,
	FLAME_OCCURRENCES,
};

struct flame {
	enum flame_unit unit;
	const char *counted; /* "waits" or an event's name, for FLAME_OCCURRENCES */
	struct intern names;
	struct intern labels;
	struct intern edges;
	VEC(struct flame_node) nodes; /* the root is node 0, and a parent precedes its children */
};

void flame_init(struct flame *flame);
void flame_free(struct flame *flame);

uint32_t flame_label_id(struct flame *flame, const char *name, enum flame_kind kind);
/* The child of `parent` with this label, which is added if it is new. */
uint32_t flame_child(struct flame *flame, uint32_t parent, uint32_t label);
/* Adds a stack that ends at the node. */
void flame_add(struct flame *flame, uint32_t node, enum thread_state state, uint64_t weight);
/* Sums the weights towards the root and links the children. Call it once, after the last add. */
void flame_finish(struct flame *flame);

static inline const struct flame_label *flame_label(const struct flame *flame, uint32_t label)
{
	return intern_key(&flame->labels, label);
}

static inline const char *flame_label_name(const struct flame *flame, uint32_t label)
{
	return intern_text(&flame->names, flame_label(flame, label)->name);
}

static inline uint64_t flame_total(const struct flame_node *node)
{
	return state_sum(node->by_state);
}

/* The weight in one state of the stacks that end at the node, in a finished flame. */
static inline uint64_t flame_self_in_state(const struct flame_node *nodes, uint32_t node, int state)
{
	uint64_t weight = nodes[node].by_state[state];

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		weight -= nodes[child].by_state[state];
	return weight;
}
