#include "base/text.h"

#include "base/buffer.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define MALFORMED UINT32_MAX

/* Decodes the character at the start of the bytes, and returns its length. */
static size_t decode(const char *text, size_t bytes, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *at = (const uint8_t *)text;
	size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
	uint32_t value = length == 1 ? *at : *at & (0x7fU >> length);

	*code = MALFORMED;
	if (!length || length > bytes || *at > 0xf4)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (at[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*code = value;
	return length;
}

static bool is_showable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
	bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code != MALFORMED && !control && !layout && code != 0xfffe && code != 0xffff;
}

char *text_clean(const char *text, size_t bytes)
{
	struct buffer clean = { 0 };

	vec_reserve(&clean, bytes + 1);
	for (size_t at = 0, length; at < bytes; at += length) {
		uint32_t code;

		length = decode(text + at, bytes - at, &code);
		if (is_showable(code))
			buffer_add(&clean, text + at, length);
		else
			buffer_add(&clean, REPLACEMENT, strlen(REPLACEMENT));
	}
	buffer_add(&clean, "", 1);
	return (char *)clean.items;
}

void text_write_xml(FILE *out, const char *text)
{
	for (;; text++) {
		size_t plain = strcspn(text, "\"'<>&");

		fwrite(text, 1, plain, out);
		text += plain;
		if (!*text)
			return;
		fprintf(out, "&#%d;", *text);
	}
}

/* Errs on the wide side. wcwidth needs a UTF-8 locale, which sudo and containers often lack. */
static size_t code_columns(uint32_t code)
{
	bool wide = (code >= 0x1100 && code <= 0x115f) || (code >= 0x2e80 && code < 0xfffd) ||
		    (code >= 0x1f000 && code != MALFORMED);

	return wide ? 2 : 1;
}

/* Walks as much of the text as fits in *columns, takes that off, and returns the bytes walked. */
static size_t walk_columns(const char *text, size_t *columns)
{
	size_t bytes = strlen(text), at = 0;

	while (at < bytes) {
		uint32_t code;
		size_t length = decode(text + at, bytes - at, &code);

		if (code_columns(code) > *columns)
			break;
		*columns -= code_columns(code);
		at += length;
	}
	return at;
}

size_t text_columns(const char *text)
{
	size_t left = SIZE_MAX;

	walk_columns(text, &left);
	return SIZE_MAX - left;
}

size_t text_fit(const char *text, size_t columns)
{
	return walk_columns(text, &columns);
}

size_t text_wrap(const char **text, size_t columns, enum long_words long_words)
{
	const char *line = *text, *first_word = line + strspn(line, " ");
	const char *end = line + text_fit(line, columns);
	uint32_t code;

	if (*end) {
		const char *space = memrchr(line, ' ', (size_t)(end - line) + 1);

		if (space && space > first_word)
			end = space;
		else if (long_words == LONG_WORDS_OVERFLOW)
			end = strchrnul(first_word, ' ');
		else if (end == line)
			end += decode(line, strlen(line), &code);
	}
	*text = end + (*end == ' ');
	return (size_t)(end - line);
}

bool text_starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends(const char *text, const char *suffix)
{
	size_t bytes = strlen(text), suffix_bytes = strlen(suffix);

	return bytes >= suffix_bytes && !strcmp(text + bytes - suffix_bytes, suffix);
}
