/* One process's CPython, as the readers in this folder see it. All that they read is untrusted. */
#pragma once

#include "runtimes/python/layout.h"

struct python_memory {
	struct runtime_host *host;
	const struct python_layout *layout;
	const struct managed_frame *frame; /* whose function BPF may have copied; or NULL */
};

static inline bool python_read(const struct python_memory *memory, uint64_t address, void *to,
			       size_t bytes)
{
	const struct runtime_host *host = memory->host;

	return memory->frame ? host->read_function(host, memory->frame, address, to, bytes)
			     : host->read(host, address, to, bytes);
}

/* The eight bytes at an offset into an object, or 0 if they cannot be read. */
static inline uint64_t python_word(const struct python_memory *memory, uint64_t object,
				   uint64_t offset)
{
	uint64_t word;

	return object && python_read(memory, object + offset, &word, sizeof(word)) ? word : 0;
}

static inline uint64_t python_member(const struct python_memory *memory, uint64_t object,
				     enum python_member member)
{
	return python_word(memory, object, memory->layout->at[member]);
}
