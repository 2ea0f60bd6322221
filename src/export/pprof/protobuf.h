/* Encodes the fields of a protocol buffer message. */
#pragma once

#include "base/buffer.h"

enum protobuf_wire_type {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_SIZED = 2,
};

/* Zero is what a reader takes a missing number for, so it is left out. */
static inline void protobuf_number(struct buffer *message, uint32_t field, uint64_t value)
{
	if (!value)
		return;
	buffer_varint(message, field << 3 | PROTOBUF_VARINT);
	buffer_varint(message, value);
}

static inline void protobuf_fixed64(struct buffer *message, uint32_t field, uint64_t value)
{
	buffer_varint(message, field << 3 | PROTOBUF_FIXED64);
	buffer_add(message, &value, sizeof(value));
}

static inline void protobuf_bytes(struct buffer *message, uint32_t field, const void *data,
				  size_t bytes)
{
	buffer_varint(message, field << 3 | PROTOBUF_SIZED);
	buffer_sized(message, data, bytes);
}

/* Adds an inner message or a packed list, and empties `inner` for the next one. */
static inline void protobuf_nest(struct buffer *message, uint32_t field, struct buffer *inner)
{
	protobuf_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
