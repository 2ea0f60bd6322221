/* Builds bytes in memory: the writing side of cursor.h. A zeroed buffer is empty. */
#pragma once

#include "base/vec.h"

struct buffer {
	uint8_t *items;
	size_t count;
	size_t capacity;
};

static inline void buffer_add(struct buffer *buffer, const void *data, size_t bytes)
{
	vec_reserve(buffer, buffer->count + bytes);
	if (bytes)
		memcpy(buffer->items + buffer->count, data, bytes);
	buffer->count += bytes;
}

/* Makes room for more bytes, and has the kernel supply its pages now. */
static inline void buffer_warm(struct buffer *buffer, size_t bytes)
{
	vec_reserve(buffer, buffer->count + bytes);
	explicit_bzero(buffer->items + buffer->count, bytes);
}

/* Unsigned LEB128. */
static inline void buffer_varint(struct buffer *buffer, uint64_t value)
{
	vec_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->items[buffer->count++] = (uint8_t)(value | 0x80);
	buffer->items[buffer->count++] = (uint8_t)value;
}

/* The length as a varint, then the bytes. */
static inline void buffer_sized(struct buffer *buffer, const void *data, size_t bytes)
{
	buffer_varint(buffer, bytes);
	buffer_add(buffer, data, bytes);
}
