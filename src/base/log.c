#include "base/log.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

#define ERASE_TO_END "\033[K"

static bool log_verbose;

void log_set_verbose(bool verbose)
{
	log_verbose = verbose;
}

bool log_is_verbose(void)
{
	return log_verbose;
}

/* 0 unless stderr is a terminal that can redraw a line. */
static size_t terminal_columns(void)
{
	const char *kind = getenv("TERM");
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || (kind && !strcmp(kind, "dumb")))
		return 0;
	return size.ws_col >= 20 ? size.ws_col : 80;
}

/* Scripts search logs for whole messages, so only a terminal gets line breaks. */
static void write_wrapped(FILE *out, const char *text, size_t columns)
{
	if (!columns) {
		fprintf(out, "%s\n", text);
		return;
	}
	for (const char *indent = ""; *text; indent = "  ") {
		const char *line = text;
		/* A long word is usually a path, which must stay whole to be copied. */
		size_t bytes = text_wrap(&text, columns - strlen(indent), LONG_WORDS_OVERFLOW);

		fprintf(out, "%s%.*s" ERASE_TO_END "\n", indent, (int)bytes, line);
	}
}

static void log_lines(const char *level, const char *message)
{
	size_t columns = terminal_columns();

	flockfile(stderr);
	for (const char *at = message, *end;; at = end + 1) {
		end = strchrnul(at, '\n');

		autofree char *clean = text_clean(at, (size_t)(end - at));
		autofree char *line = at == message ? xasprintf("offcpu: %s%s", level, clean)
						    : xasprintf("  %s", clean);

		write_wrapped(stderr, line, columns);
		if (!*end)
			break;
	}
	funlockfile(stderr);
}

#define LOG_FORMATTED(level, format)                               \
	do {                                                       \
		va_list args;                                      \
		va_start(args, format);                            \
		autofree char *message = xvasprintf(format, args); \
		va_end(args);                                      \
		log_lines(level, message);                         \
	} while (0)

void log_info(const char *format, ...)
{
	LOG_FORMATTED("", format);
}

void log_warning(const char *format, ...)
{
	LOG_FORMATTED("warning: ", format);
}

void log_debug(const char *format, ...)
{
	if (log_verbose)
		LOG_FORMATTED("debug: ", format);
}

void log_error(struct error *error)
{
	log_lines("error: ", error->message);
	error_free(error);
}

/* The cursor is left at the start of the line, so that the next message overwrites it. */
void log_status(const char *line)
{
	size_t columns = terminal_columns();

	if (columns && tcgetpgrp(STDERR_FILENO) == getpgrp())
		fprintf(stderr, "\r%.*s" ERASE_TO_END "\r", (int)text_fit(line, columns - 1), line);
}
