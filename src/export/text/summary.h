/* The summary, for programs and for people. */
#pragma once

#include "export/report.h"

void summary_write_json(FILE *out, const struct report *report);
/* Fits one screen, unless the view has a `top`. */
void summary_write_text(FILE *out, const struct report *report);
/* The same, for a screen of this size. With 0 rows, it has as many as usual. */
void summary_write_within(FILE *out, const struct report *report, size_t columns, size_t rows);
