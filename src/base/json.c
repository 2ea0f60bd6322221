#include "base/json.h"

#include <assert.h>
#include <math.h>

/* A trace has millions of values, so the common ones avoid printf and the stream's lock. */
static void put(struct json *json, char byte)
{
	putc_unlocked(byte, json->out);
}

static void put_plain(struct json *json, const char *text)
{
	for (; *text; text++)
		put(json, *text);
}

static void put_digits(struct json *json, uint64_t value, int least)
{
	char digits[20];
	int count = 0;

	for (; value || count < least; value /= 10)
		digits[count++] = (char)('0' + value % 10);
	while (count)
		put(json, digits[--count]);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		put(json, ',');
	if (json->depth && json->depth <= json->line_depth) {
		put(json, '\n');
		for (unsigned int i = 0; json->spaced && i < json->depth; i++)
			put(json, ' ');
	} else if (json->spaced && json->needs_comma) {
		put(json, ' ');
	}
	if (key) {
		put(json, '"');
		put_plain(json, key);
		put_plain(json, json->spaced ? "\": " : "\":");
	}
	json->needs_comma = true;
}

static void begin_level(struct json *json, const char *key, bool is_array)
{
	assert(json->depth < 64);
	begin_value(json, key);
	put(json, is_array ? '[' : '{');
	json->arrays = json->arrays << 1 | is_array;
	json->depth++;
	json->needs_comma = false;
}

void json_object(struct json *json, const char *key)
{
	begin_level(json, key, false);
}

void json_array(struct json *json, const char *key)
{
	begin_level(json, key, true);
}

void json_end(struct json *json)
{
	assert(json->depth);
	json->depth--;
	if (!json->depth && json->line_depth)
		put(json, '\n');
	put(json, json->arrays & 1 ? ']' : '}');
	if (!json->depth)
		put(json, '\n');
	json->arrays >>= 1;
	json->needs_comma = json->depth > 0;
}

void json_string(struct json *json, const char *key, const char *text)
{
	/* What JSON reserves, and then what could end or escape an HTML script. */
	static const bool escaped[256] = {
		[0 ... 0x1f] = true, ['"'] = true, ['\\'] = true,
		['<'] = true,	     ['>'] = true, ['&'] = true,
	};

	begin_value(json, key);
	if (!text) {
		put_plain(json, "null");
		return;
	}
	put(json, '"');
	for (; *text; text++) {
		if (escaped[(uint8_t)*text])
			fprintf(json->out, "\\u%04x", *text);
		else
			put(json, *text);
	}
	put(json, '"');
}

void json_strings(struct json *json, const char *key, const char *const *texts, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, texts[i]);
	json_end(json);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	put_plain(json, value ? "true" : "false");
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	put_digits(json, value, 1);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		put(json, '-');
	put_digits(json, value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

void json_thousandths(struct json *json, const char *key, uint64_t value)
{
	json_uint(json, key, value / 1000);
	put(json, '.');
	put_digits(json, value % 1000, 3);
}

void json_double(struct json *json, const char *key, double value, int digits)
{
	begin_value(json, key);
	if (isfinite(value))
		fprintf(json->out, "%.*g", digits, value);
	else
		put_plain(json, "null");
}
