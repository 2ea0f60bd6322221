/* The pieces of an SVG flame graph, and the scheme that says what its colours mean. */
#pragma once

#include "export/graph.h"
#include "export/palette.h"

#define WIDTH_PX 1200
#define MARGIN_PX 16
#define ROW_PX 19
#define COLUMN_PX 6.7 /* of the 11 px monospace type in svg.css, and as in svg.js */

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

void svg_text_start(FILE *out, const char *text, size_t bytes);
void svg_text_shortened(FILE *out, const char *text, size_t columns);
void svg_weight(FILE *out, const struct flame *flame, uint64_t weight);
void svg_fill(FILE *out, int hue, const struct kind_look *look);
void svg_label(FILE *out, const char *name, const struct kind_look *look, double width);
/* A stretch of the band along a frame's lower edge, in percent of the frame's width. */
void svg_band(FILE *out, int hue, double start, double percent);
/* A sample for a legend, labelled with the look's name. */
void svg_key(FILE *out, int hue, const struct kind_look *look, int x, int y);
int svg_key_width(const struct kind_look *look);
