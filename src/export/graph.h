/* Flame graphs, each in one file that needs no network. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/diff.h"

/* All of it is clean text. */
struct caption {
	const char *title;	  /* what was profiled */
	const char *subtitle;	  /* for how long, where and how */
	const char *const *notes; /* what was lost, left out or could not be named */
	size_t note_count;
};

struct report;

void svg_write(FILE *out, const struct flame *flame, const struct caption *caption);
must_check struct error *page_write(FILE *out, const struct report *report);

/* The same graphs, coloured by what grew and shrank. */
void svg_write_diff(FILE *out, const struct diff *diff, const struct caption *caption);
void page_write_diff(FILE *out, const struct diff *diff, const struct caption *caption);
