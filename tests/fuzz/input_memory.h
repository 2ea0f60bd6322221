/* Lets a runtime read a fuzz target's input as the memory of a process. */
#pragma once

#include "runtimes/runtime.h"

struct input_memory {
	struct runtime_host host; /* its `read` is input_memory_read */
	uint64_t base;		  /* the address of the input's first byte */
	const uint8_t *data;
	size_t bytes;
};

static inline bool input_memory_read(const struct runtime_host *host, uint64_t address, void *to,
				     size_t bytes)
{
	const struct input_memory *memory = (const struct input_memory *)host;
	uint64_t offset = address - memory->base;

	if (offset > memory->bytes || bytes > memory->bytes - offset)
		return false;
	if (bytes)
		memcpy(to, memory->data + offset, bytes);
	return true;
}
