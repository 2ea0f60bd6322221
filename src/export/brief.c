#include "export/brief.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"

#define CUT ".."

char *brief_name(const char *name, size_t columns)
{
	size_t whole = text_columns(name), room = minus_or_zero(columns, strlen(CUT));

	if (whole <= columns)
		return xstrdup(name);

	size_t head = room / 3;
	/* One column more, in case the cut falls within a wide character. */
	const char *tail = name + text_fit(name, whole - (room - head) + 1);

	return xasprintf("%.*s" CUT "%s", (int)text_fit(name, head), name, tail);
}

/* The > that closes the < at `open`, or NULL. */
static const char *closing(const char *open)
{
	size_t depth = 0;

	for (const char *at = open; *at; at++) {
		depth += *at == '<';
		if (*at == '>' && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

/* Not so in "operator<", Rust's "<T as Trait>::f", Java's "Cart.<init>" or Python's "<module>". */
static bool opens_arguments(const char *function, const char *at)
{
	static const char word[] = "operator";
	size_t before = (size_t)(at - function);

	if (*at != '<' || !before ||
	    (before >= strlen(word) && text_starts(at - strlen(word), word)))
		return false;
	return isalnum((unsigned char)at[-1]) || at[-1] == '_' ||
	       (at[-1] == ':' && !text_starts(at, "<impl "));
}

char *brief_function(const char *function, size_t columns)
{
	autovec struct buffer folded = { 0 };

	for (const char *at = function; *at; at++) {
		const char *end = opens_arguments(function, at) ? closing(at) : NULL;

		buffer_add(&folded, at, 1);
		if (end) {
			buffer_add(&folded, CUT ">", strlen(CUT ">"));
			at = end;
		}
	}
	buffer_add(&folded, "", 1);
	return brief_name((const char *)folded.items, columns);
}

char *brief_command(const char *command, size_t columns)
{
	if (text_columns(command) <= columns)
		return xstrdup(command);

	const char *slash = memrchr(command, '/', strcspn(command, " "));
	autofree char *text = xstrdup(slash ? slash + 1 : command);
	size_t width = text_columns(text);

	/* From the end, so that the cuts run together. */
	for (size_t at = strlen(text); at-- && width > columns;) {
		if (!text_starts(text + at, " -"))
			continue;

		char *option = text + at + 1, *rest = option + strcspn(option, " ");

		if (text_starts(rest, " " CUT " ") || !strcmp(rest, " " CUT))
			rest += strlen(" " CUT);
		if (rest - option <= (ptrdiff_t)strlen(CUT))
			continue;
		option[0] = option[1] = '.';
		memmove(option + strlen(CUT), rest, strlen(rest) + 1);
		width = text_columns(text);
	}
	return brief_name(text, columns);
}
