#include "export/text/screen.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/text.h"

#define CUT_MARK ".."

size_t screen_clip(FILE *out, const char *text, size_t columns)
{
	bool fits = text_columns(text) <= columns;
	autofree char *shown = xstrndup(
		text, text_fit(text, fits ? columns : minus_or_zero(columns, strlen(CUT_MARK))));
	const char *mark = fits || columns < strlen(CUT_MARK) ? "" : CUT_MARK;

	fprintf(out, "%s%s", shown, mark);
	return text_columns(shown) + strlen(mark);
}

void screen_cell(FILE *out, const char *text, size_t columns)
{
	size_t used = screen_clip(out, text, columns);

	fprintf(out, "%*s", (int)(columns - used), "");
}

void screen_line(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);
	screen_clip(out, text, SCREEN_COLUMNS);
	fputc('\n', out);
}

size_t screen_paragraph(FILE *out, const char *prefix, const char *text)
{
	return screen_wrap(out, prefix, strlen(prefix), text, SCREEN_COLUMNS);
}

/* Where a short bracket such as "(1.58 s)" opens that the line does not close; or NULL. */
static const char *open_bracket(const char *line, size_t bytes)
{
	const size_t short_bytes = 16;
	const char *open = memrchr(line, '(', bytes);
	const char *close = open ? strchr(open, ')') : NULL;

	return close && close >= line + bytes && (size_t)(close - open) < short_bytes &&
			       open > line + 1 && open[-1] == ' '
		       ? open
		       : NULL;
}

size_t screen_wrap(FILE *out, const char *prefix, size_t indent, const char *text, size_t columns)
{
	size_t lines = 0;

	for (; *text; lines++) {
		const char *line = text;
		size_t margin = lines ? indent : strlen(prefix);
		size_t bytes = text_wrap(&text, minus_or_zero(columns, margin), LONG_WORDS_SPLIT);
		const char *open = open_bracket(line, bytes);

		if (open) {
			bytes = (size_t)(open - 1 - line);
			text = open;
		}
		if (out)
			fprintf(out, "%*s%.*s\n", (int)margin, lines ? "" : prefix, (int)bytes,
				line);
	}
	return lines;
}

size_t screen_columns(FILE *out)
{
	struct winsize size;
	long columns = !ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col
			       ? size.ws_col
			       : strtol(getenv("COLUMNS") ?: "", NULL, 10);

	return columns > 0 ? (size_t)MIN(MAX(columns, 40), 1000) : SCREEN_COLUMNS;
}
