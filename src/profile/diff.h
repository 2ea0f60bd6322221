/* Two flames merged by their frames' names, with both weights for each node. */
#pragma once

#include "profile/flame.h"

struct change {
	uint64_t before;
	uint64_t after;
};

struct diff {
	/* Each stack weighs the larger of its sides, so one that is gone shows like a new one. */
	struct flame flame;
	/* For each of the flame's nodes. */
	VEC(struct diff_node {
		struct change self;		     /* of the stacks that end here */
		struct change by_state[STATE_COUNT]; /* of all stacks that pass through */
	}) nodes;
};

/* Both must be finished, and in one unit. BEFORE's weights are multiplied by `before_scale`. */
void diff_init(struct diff *diff, const struct flame *before, const struct flame *after,
	       double before_scale);
void diff_free(struct diff *diff);

struct change diff_total(const struct diff *diff, uint32_t node);
/* Of the stacks that end at the node in this state. */
struct change diff_self_in_state(const struct diff *diff, uint32_t node, enum thread_state state);

static inline void change_add(struct change *sum, struct change part)
{
	sum->before += part.before;
	sum->after += part.after;
}

/* How far apart the sides are, whichever is larger. */
static inline uint64_t change_size(struct change change)
{
	return MAX(change.before, change.after) - MIN(change.before, change.after);
}
