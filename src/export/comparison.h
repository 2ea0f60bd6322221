/* Two reports under one view, and the ways to write what changed between them. */
#pragma once

#include "export/report.h"

struct comparison;

/* With `normalise`, BEFORE is scaled to AFTER's length. The reports must outlive the result. */
struct comparison *comparison_new(const struct report *before, const struct report *after,
				  bool normalise);
void comparison_free(struct comparison *comparison);

void comparison_write_page(FILE *out, const struct comparison *comparison);
void comparison_write_svg(FILE *out, const struct comparison *comparison);
void comparison_write_folded(FILE *out, const struct comparison *comparison);
void comparison_write_json(FILE *out, const struct comparison *comparison);
/* Fits a screen of 80 columns. */
void comparison_write_text(FILE *out, const struct comparison *comparison);
