/* The summary's table of thread states. */
#pragma once

#include "export/report.h"

/* It takes SCREEN_COLUMNS. */
void summary_write_threads(FILE *out, const struct report *report);
