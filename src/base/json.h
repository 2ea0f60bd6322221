/* Writes JSON as it comes, and sees to the commas, quotes and escapes. */
#pragma once

#include <stdio.h>

#include "base/common.h"

/*
 * Set the first three fields and zero the rest. Write errors are left in `out`, which no other
 * thread may use meanwhile.
 */
struct json {
	FILE *out;
	unsigned int line_depth; /* values nested at most this deep each start a line */
	bool spaced;		 /* for people: indents, and a space after commas and colons */
	bool needs_comma;
	unsigned int depth; /* at most 64 */
	uint64_t arrays;    /* a bit for each open level, innermost lowest: set for an array */
};

/* `key` is a plain name that needs no escapes. It is NULL in an array and at the top. */

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Closes the innermost object or array. A newline follows the outermost. */
void json_end(struct json *json);

/* Valid UTF-8, or NULL for null. The result is also safe inside an HTML script. */
void json_string(struct json *json, const char *key, const char *text);
void json_strings(struct json *json, const char *key, const char *const *texts, size_t count);
void json_bool(struct json *json, const char *key, bool value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* Exactly value / 1000, with three decimals. */
void json_thousandths(struct json *json, const char *key, uint64_t value);
/* With this many significant digits. Infinities and NaN, which JSON lacks, become null. */
void json_double(struct json *json, const char *key, double value, int digits);
