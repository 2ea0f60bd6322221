/* The places in a diff where the weight changed most. */
#pragma once

#include "export/comparison.h"

/* The stacks of one state that part only below the first named step of their trail. */
struct place {
	uint32_t object; /* the label of its [on NAME] frame, or 0 */
	uint32_t node;	 /* that step */
	enum thread_state state;
	struct change change;
	size_t steps;
	uint32_t trail[TRAIL_STEPS]; /* nodes */
};

typedef VEC(struct place) place_list;

/* Each list has the largest change first. */
void comparison_rank(const struct comparison *comparison, place_list *grew, place_list *shrank);
/* A place's thread and the start of its trail. The caller frees it. */
char *comparison_name(const struct diff *diff, const struct place *place);
