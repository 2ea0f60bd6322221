/* The pieces of an SVG flame graph: text, fills and the legend's keys. */
#pragma once

#include <stdio.h>

#include "export/web/palette.h"
#include "profile/flame.h"

#define WIDTH_PX 1200
#define MARGIN_PX 16
#define ROW_PX 19
#define COLUMN_PX 6.7 /* of the 11 px monospace type in svg.css, and as in frames.js */

void svg_text_start(FILE *out, const char *text, size_t bytes);
void svg_text_shortened(FILE *out, const char *text, size_t columns);
/* A space, and what follows a count: "waits", "wait" or an event's name. */
void svg_counted(FILE *out, const struct flame *flame, uint64_t count);
void svg_weight(FILE *out, const struct flame *flame, uint64_t weight);
void svg_fill(FILE *out, int hue, const struct kind_look *look);
void svg_label(FILE *out, const char *name, const struct kind_look *look, double width);
/* A stretch of the band along a frame's lower edge, in percent of the frame's width. */
void svg_band(FILE *out, int hue, double start, double percent);
/* A sample for a legend, labelled with the look's name. */
void svg_key(FILE *out, int hue, const struct kind_look *look, int x, int y);
int svg_key_width(const struct kind_look *look);
