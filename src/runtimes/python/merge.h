/* Puts Python's frames among the native ones, in the order of the calls. It reads no memory. */
#pragma once

#include "runtimes/python/layout.h"

/* `functions` has one for each Python frame: its `function`, or 0 to leave it out. */
void python_merge(const struct python_layout *layout, const struct managed_stack *python,
		  const uint64_t *functions, struct merged_stack *stack);
