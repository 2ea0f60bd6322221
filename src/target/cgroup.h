/* Finds a cgroup of version 2. */
#pragma once

#include <linux/types.h>

#include "base/error.h"
#include "bpf/cgroup_name.h"

/* A cgroup and its parents by level, as far up as the mount. The levels above are 0. */
struct cgroup_chain {
	__u64 ids[CGROUP_LEVELS];
	__u64 names[CGROUP_LEVELS]; /* hashed */
};

/*
 * `path` is a directory under a cgroup2 mount, or a name as /proc/PID/cgroup gives it. The caller
 * frees `directory`, which is absolute and has no links.
 */
must_check struct error *cgroup_find(const char *path, char **directory,
				     struct cgroup_chain *chain);
/* A level that does not exist just now has the id 0. */
void cgroup_read_chain(const char *directory, struct cgroup_chain *chain);
