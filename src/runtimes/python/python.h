/* CPython: names its frames, and merges them with the native ones. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime python_runtime;
