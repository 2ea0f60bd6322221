/* The summary, for programs and for people. */
#pragma once

#include "export/report.h"

void summary_write_json(FILE *out, const struct report *report);
/* Fits a screen of 80 columns. */
void summary_write_text(FILE *out, const struct report *report);
