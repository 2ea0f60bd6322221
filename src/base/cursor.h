/*
 * Reads little-endian data that cannot be trusted. A read past the end yields zeros and sets
 * `failed` for good, so a parser can read a whole record and check once.
 */
#pragma once

#include <string.h>

#include "base/common.h"

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t bytes)
{
	return (struct cursor){ .at = data, .left = bytes };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Steps over `bytes` and returns where they start, at any alignment, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t bytes)
{
	const uint8_t *start = cursor->at;

	if (cursor->failed || bytes > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	if (bytes)
		cursor->at += bytes;
	cursor->left -= bytes;
	return start;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t bytes)
{
	const void *from = cursor_bytes(cursor, bytes);

	if (from)
		memcpy(to, from, bytes);
	else
		memset(to, 0, bytes);
}

/* Steps over `bytes` and returns a cursor over just those. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t bytes)
{
	const void *start = cursor_bytes(cursor, bytes);

	return cursor->failed ? (struct cursor){ .failed = true } : cursor_over(start, bytes);
}

#define CURSOR_READER(bits)                                                \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
	{                                                                  \
		uint##bits##_t value;                                      \
		cursor_copy(cursor, &value, sizeof(value));                \
		return value;                                              \
	}
CURSOR_READER(8)
CURSOR_READER(16)
CURSOR_READER(32)
CURSOR_READER(64)

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	const uint8_t *at = cursor->at;
	size_t most = MIN(cursor->left, 10);
	uint64_t value = 0;

	for (size_t i = 0; i < most; i++) {
		value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
		if (at[i] < 0x80) {
			cursor->at += i + 1;
			cursor->left -= i + 1;
			return value;
		}
	}
	cursor_fail(cursor);
	return 0;
}

/* A string that ends in a NUL inside the data, or "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;

	if (!end) {
		cursor_fail(cursor);
		return "";
	}
	return cursor_bytes(cursor, (size_t)(end - cursor->at) + 1);
}
