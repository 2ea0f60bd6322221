/*
 * Follows the files in which one process names its generated code, as they grow. Code comes and
 * goes, so they are read as samples arrive, on the thread that unwinds.
 */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime jit_runtime;
