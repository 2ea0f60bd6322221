/* The stacks and objects that --idle and --not-idle name. */
#pragma once

#include "profile/view.h"
#include "recording/recording.h"

enum ruling {
	RULING_NONE,
	RULING_IDLE,
	RULING_NOT_IDLE,
};

struct rulings {
	uint8_t *of_stacks; /* NULL if neither option was given */
	uint8_t *of_objects;
	VEC(const char *) unmatched; /* the view's patterns that name nothing in the recording */
};

void rulings_init(struct rulings *rulings, const struct recording *recording,
		  const struct view *view);
void rulings_free(struct rulings *rulings);

/* The object decides, and then the innermost frame. */
static inline enum ruling rulings_on(const struct rulings *rulings, const struct sample *wait)
{
	if (!rulings->of_stacks)
		return RULING_NONE;
	return rulings->of_objects[wait->object] ?: rulings->of_stacks[wait->stack];
}
