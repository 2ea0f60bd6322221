/*
 * Unwind rules for the code that HotSpot generates. Compiled Java methods keep no frame pointer,
 * but the virtual machine records the size of each one's frame, which is read from the process.
 */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;
