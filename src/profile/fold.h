/* Folds spans into a flame graph's tree. */
#pragma once

#include "profile/flame.h"
#include "profile/spans.h"

/* Set the first two and zero the rest. */
struct folder {
	const struct recording *recording;
	const struct view *view;
	struct intern keys;
	VEC(double) weights;
};

void folder_add(struct folder *folder, const struct span *span);
/* Initialises and finishes the flame, and empties the folder. */
void folder_finish(struct folder *folder, struct flame *flame);
