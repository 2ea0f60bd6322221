/* The registers that are known in one frame of a thread, and the copy of the thread's stack. */
#pragma once

#include <string.h>

#include "unwind/rule.h"

struct frame_state {
	uint64_t known; /* a bit for each register */
	uint64_t value[USER_REG_COUNT];
	const uint8_t *stack;
	uint64_t stack_start;
	uint64_t stack_bytes;
};

static inline bool frame_get(const struct frame_state *frame, uint64_t reg, uint64_t *value)
{
	if (reg >= USER_REG_COUNT || !(frame->known & REG_BIT(reg)))
		return false;
	*value = frame->value[reg];
	return true;
}

static inline bool frame_read(const struct frame_state *frame, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - frame->stack_start;

	if (offset >= frame->stack_bytes || frame->stack_bytes - offset < sizeof(*word))
		return false;
	memcpy(word, frame->stack + offset, sizeof(*word));
	return true;
}
