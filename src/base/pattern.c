#include "base/pattern.h"

#include <string.h>

static bool matches_one(const char *pattern, size_t length, const char *name, size_t bytes)
{
	bool any_start = *pattern == '*', any_end = pattern[length - 1] == '*';

	pattern += any_start;
	length -= (size_t)any_start + any_end;
	if (length > bytes)
		return false;
	if (any_start && any_end)
		return memmem(name, bytes, pattern, length);
	return (any_start || any_end || length == bytes) &&
	       !memcmp(any_start ? name + bytes - length : name, pattern, length);
}

bool patterns_match(const char *patterns, const char *name)
{
	size_t bytes = *name ? 1 + strcspn(name + 1, "<") : 0;

	while (*patterns) {
		size_t length = (size_t)(strchrnul(patterns, ' ') - patterns);

		if (matches_one(patterns, length, name, bytes))
			return true;
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}
