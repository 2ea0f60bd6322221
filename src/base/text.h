/* Makes untrusted bytes safe to show, and measures and wraps the clean text that results. */
#pragma once

#include <stdio.h>

#include "base/common.h"

/*
 * A copy that is valid UTF-8 on one line. Malformed bytes, control characters, characters that XML
 * forbids and those that reorder text each become U+FFFD. The caller frees it.
 */
char *text_clean(const char *text, size_t bytes);

/* Writes clean text as XML or HTML content, or as an attribute's value. */
void text_write_xml(FILE *out, const char *text);

/* Terminal columns that clean text takes. */
size_t text_columns(const char *text);
/* Bytes in the longest start of clean text that fits in `columns`. */
size_t text_fit(const char *text, size_t columns);

/* What becomes of a word that is wider than a line. */
enum long_words {
	LONG_WORDS_SPLIT,
	LONG_WORDS_OVERFLOW,
};

/*
 * Takes one line of at most `columns` off the start of clean text, breaking at a space, and returns
 * its bytes. *text moves past the line and that space, and by at least one character.
 */
size_t text_wrap(const char **text, size_t columns, enum long_words long_words);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
