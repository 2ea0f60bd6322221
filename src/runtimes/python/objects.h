/* Reads Python's strings and bytes out of the process. */
#pragma once

#include "base/buffer.h"
#include "runtimes/python/memory.h"

#define PYTHON_MAX_CHARACTERS 1024
#define PYTHON_MAX_BYTES MIB

/* As UTF-8, for the caller to free. NULL if it is too long, or is not a string. */
char *python_read_string(const struct python_memory *memory, uint64_t object);
/* False if they are too many, or cannot be read. */
bool python_read_bytes(const struct python_memory *memory, uint64_t object, struct buffer *bytes);
/* As BPF makes it, for a code object's check. */
uint64_t python_digest_string(const struct python_memory *memory, uint64_t object);
