/* The interactive page: one HTML file that needs no network. */
#pragma once

#include <stdio.h>

#include "export/report.h"
#include "profile/diff.h"

must_check struct error *page_write(FILE *out, const struct report *report);
/* Only the flame graph, coloured by what grew and shrank. */
void page_write_diff(FILE *out, const struct diff *diff, const struct caption *caption);
