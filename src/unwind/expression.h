/* Evaluates the DWARF expressions that unwind tables hold. */
#pragma once

#include "unwind/frame_state.h"

struct operation {
	uint32_t code;
	int32_t offset; /* in the encoded expression, which is how branches count */
	uint64_t first;
	uint64_t second;
};

/* Fails on an unknown register, memory outside the copied stack, or a malformed expression. */
bool expression_run(const struct operation *operations, size_t count,
		    const struct frame_state *frame, uint64_t cfa, uint64_t *result);
