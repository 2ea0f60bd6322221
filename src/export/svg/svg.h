/* A flame graph as one SVG file that needs no network. */
#pragma once

#include <stdio.h>

#include "export/caption.h"
#include "profile/diff.h"

void svg_write(FILE *out, const struct flame *flame, const struct caption *caption);
/* Coloured by what grew and shrank. */
void svg_write_diff(FILE *out, const struct diff *diff, const struct caption *caption);
