/* Java on HotSpot: unwind rules and names for its generated code, read from the process. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;

struct hotspot_layout;

/* The runtime's state, for a process whose layout is known. */
void *hotspot_new(struct runtime_host *host, const struct hotspot_layout *layout);
