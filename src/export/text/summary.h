/* The summary, for programs and for people. */
#pragma once

#include "export/report.h"

void summary_write_json(FILE *out, const struct report *report);
/* Fits one screen, unless the view has a `top`. */
void summary_write_text(FILE *out, const struct report *report);
