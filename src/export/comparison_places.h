/* The places in a diff where the weight changed most. */
#pragma once

#include "profile/diff.h"

/* The stacks of one state that part only below their last telling frame. */
struct place {
	uint32_t node; /* that frame */
	enum thread_state state;
	struct change change;
};

typedef VEC(struct place) place_list;

/* Each list has the largest change first. */
void comparison_rank(const struct diff *diff, place_list *grew, place_list *shrank);
/* A place's telling frames, innermost first, and its thread. The caller frees it. */
char *comparison_name(const struct diff *diff, const struct place *place);
