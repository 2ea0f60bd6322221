#include "export/text/screen.h"

#include <string.h>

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
	size_t indent = strlen(prefix), lines = 0;

	for (; *text; lines++) {
		const char *line = text;
		size_t bytes =
			text_wrap(&text, minus_or_zero(SCREEN_COLUMNS, indent), LONG_WORDS_SPLIT);

		if (out)
			fprintf(out, "%*s%.*s\n", (int)indent, lines ? "" : prefix, (int)bytes,
				line);
	}
	return lines;
}
