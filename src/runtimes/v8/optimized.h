/* What optimised code says about a pc: its function, and those that were inlined there. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_MAX_INLINED 32

struct v8_optimized {
	uint64_t shared;
	uint64_t inlined[V8_MAX_INLINED]; /* SharedFunctionInfos, the innermost first */
	size_t count;
};

/* False unless the pc is in optimised code. */
bool v8_optimized_find(const struct v8_heap *heap, uint64_t pc, struct v8_optimized *found);
/* The bytecode that a function runs when it is not optimised, or 0. */
uint64_t v8_bytecode_of(const struct v8_heap *heap, uint64_t shared);
