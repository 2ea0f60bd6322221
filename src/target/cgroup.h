/* Finds a cgroup of version 2. */
#pragma once

#include "base/error.h"

/* `path` is a directory under a cgroup2 mount, or a name as /proc/PID/cgroup gives it. */
must_check struct error *cgroup_find_id(const char *path, uint64_t *id);
