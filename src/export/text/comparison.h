/* What grew and shrank between two reports, for programs and for people. */
#pragma once

#include <stdio.h>

#include "export/comparison.h"

/* Folded stacks with two numbers: before and after. */
void comparison_write_folded(FILE *out, const struct comparison *comparison);
void comparison_write_json(FILE *out, const struct comparison *comparison);
/* Fits a screen of 80 columns. */
void comparison_write_text(FILE *out, const struct comparison *comparison);
