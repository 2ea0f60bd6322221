/* JavaScript's frames in Node. V8 keeps them on the native stack, each with its function. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime v8_runtime;
