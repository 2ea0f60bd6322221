/* Two reports under one view, and what changed between them. */
#pragma once

#include "export/report.h"
#include "profile/diff.h"

struct comparison {
	const struct report *before;
	const struct report *after;
	double before_scale;
	struct diff diff;
	note_list notes;
	struct caption caption;
};

/* With `normalise`, BEFORE is scaled to AFTER's length. The reports must outlive the result. */
struct comparison *comparison_new(const struct report *before, const struct report *after,
				  bool normalise);
void comparison_free(struct comparison *comparison);
