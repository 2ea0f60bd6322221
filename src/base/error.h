/*
 * A function that can fail returns NULL or an error, which the caller then owns. A message names
 * the cause; a second line, where there is one, gives the fix.
 */
#pragma once

#include "base/common.h"

struct error {
	int code; /* an errno value, or 0 */
	char *message;
};

must_check __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...)
	printf_like(1, 2);
/* The message, then ": " and the text of `code`. */
must_check __attribute__((returns_nonnull)) struct error *error_errno(int code, const char *format,
								      ...) printf_like(2, 3);
/* Adds a line that says how to fix it, and returns the same error. */
must_check __attribute__((returns_nonnull)) struct error *error_hint(struct error *error,
								     const char *format, ...)
	printf_like(2, 3);
/* Returns the first of the two that is not NULL, and frees the other. */
must_check struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *error);

#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)
