#include "base/alloc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void alloc_failed(void)
{
	fputs("offcpu: error: out of memory\n", stderr);
	_exit(EXIT_OWN_ERROR);
}

static void *checked(void *memory)
{
	if (!memory)
		alloc_failed();
	return memory;
}

void *xmalloc(size_t bytes)
{
	return checked(malloc(bytes ?: 1));
}

void *xcalloc(size_t count, size_t item_bytes)
{
	return checked(calloc(count ?: 1, item_bytes ?: 1));
}

void *xreallocarray(void *old, size_t count, size_t item_bytes)
{
	return checked(reallocarray(old, count ?: 1, item_bytes ?: 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t max_bytes)
{
	return checked(strndup(text, max_bytes));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		alloc_failed();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void cleanup_free(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void cleanup_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(take_fd(fd));
	errno = saved;
}
