/* Has the goroutine's stack read for a thread that has left it, as it does to call C code. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime go_callers_runtime;
