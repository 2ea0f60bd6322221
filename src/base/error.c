#include "base/error.h"

#include <string.h>

#include "base/alloc.h"

static struct error *error_make(int code, char *message)
{
	struct error *error = xmalloc(sizeof(*error));

	*error = (struct error){ .code = code, .message = message };
	return error;
}

struct error *error_new(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);
	return error_make(0, message);
}

struct error *error_errno(int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *what = xvasprintf(format, args);
	va_end(args);
	return error_make(code, xasprintf("%s: %s", what, strerror(code)));
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	autofree char *cause = error->message;
	va_list args;

	va_start(args, format);
	autofree char *hint = xvasprintf(format, args);
	va_end(args);
	error->message = xasprintf("%s\n%s", cause, hint);
	return error;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
