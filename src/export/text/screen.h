/* Lays clean text out in 80 columns, or in as many as a terminal has. */
#pragma once

#include <stdio.h>

#include "base/common.h"

#define SCREEN_COLUMNS 80

/* Writes at most `columns` of the text, marking a cut with "..", and returns the columns used. */
size_t screen_clip(FILE *out, const char *text, size_t columns);
/* Like screen_clip, and then pads to the full width. */
void screen_cell(FILE *out, const char *text, size_t columns);
/* One line, cut to the screen. */
void screen_line(FILE *out, const char *format, ...) printf_like(2, 3);
/* Wraps under a prefix, and returns the number of lines. With `out` NULL it only counts them. */
size_t screen_paragraph(FILE *out, const char *prefix, const char *text);
/* The same in any width, with further lines indented by `indent`. */
size_t screen_wrap(FILE *out, const char *prefix, size_t indent, const char *text, size_t columns);
/* The terminal's width; for anything else $COLUMNS, or 80. It is from 40 to 1000. */
size_t screen_columns(FILE *out);
