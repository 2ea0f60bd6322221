/* Unwind rules for Go code, from its own table and from what its runtime does with stacks. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime go_runtime;
