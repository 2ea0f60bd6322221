/* Allocation that cannot fail, and variables that release themselves at the end of their scope. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/common.h"

/* When memory runs out these say so and end the program. None returns NULL. */
__attribute__((noreturn)) void alloc_failed(void);
__attribute__((returns_nonnull)) void *xmalloc(size_t bytes);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t max_bytes);
__attribute__((returns_nonnull)) char *xasprintf(const char *format, ...) printf_like(1, 2);
__attribute__((returns_nonnull)) char *xvasprintf(const char *format, va_list args)
	printf_like(1, 0);

void cleanup_free(void *pointer_to_pointer);
/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void cleanup_close(int *fd);

#define cleanup(function) __attribute__((cleanup(function)))
#define autofree cleanup(cleanup_free)
#define autoclose cleanup(cleanup_close)

/* Moves a value out of a self-releasing variable. */
#define take(variable)                                    \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = NULL;                        \
		taken_;                                   \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
