/* Lays out and draws a flame graph. A scheme says what its colours mean. */
#pragma once

#include <stdio.h>

#include "export/caption.h"
#include "export/svg/parts.h"
#include "profile/diff.h"

struct scheme {
	const struct flame *flame;
	const struct diff *diff; /* or NULL */
	const char *explanation; /* follows the sentence that gives the full width */
	void (*write_legend)(FILE *out, const struct scheme *scheme, int y);
	/* The tooltip, after the frame's name and kind. */
	void (*write_details)(FILE *out, const struct scheme *scheme, uint32_t node);
	/* Fills the frame, and returns the tone that its label stands on. */
	enum tone (*paint)(FILE *out, const struct scheme *scheme, uint32_t node);
};

void svg_draw(FILE *out, const struct scheme *scheme, const struct caption *caption);
