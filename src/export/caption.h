/* The words that head an output. */
#pragma once

#include <stddef.h>

/* All of it is clean text. */
struct caption {
	const char *title;	  /* what was profiled */
	const char *subtitle;	  /* for how long, where and how */
	const char *const *notes; /* what was lost, left out or could not be named */
	size_t note_count;
};
