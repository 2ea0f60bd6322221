/* The goroutines of a running Go program. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime goroutine_runtime;
