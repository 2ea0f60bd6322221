/* What the writers of a comparison share. */
#pragma once

#include "export/comparison.h"
#include "profile/diff.h"

struct comparison {
	const struct report *before;
	const struct report *after;
	double before_scale;
	struct diff diff;
	note_list notes;
	struct caption caption;
};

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
