/* The five states, between which all of a thread's time is divided. */
#pragma once

#include "base/common.h"
#include "bpf/state.h"

static inline const char *state_name(enum thread_state state)
{
	static const char *const names[STATE_COUNT] = {
		"running", "runnable", "sleeping", "uninterruptible", "stopped",
	};

	return names[state];
}

static inline uint64_t state_sum(const uint64_t by_state[STATE_COUNT])
{
	uint64_t sum = 0;

	for (int state = 0; state < STATE_COUNT; state++)
		sum += by_state[state];
	return sum;
}
