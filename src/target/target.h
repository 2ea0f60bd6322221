/* What to profile. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "bpf/control.h"
#include "target/cgroup.h"
#include "target/user.h"

typedef VEC(pid_t) pid_list;

struct target {
	enum selection selection;
	pid_list ids; /* processes or threads; a command's pid once it is launched */
	bool take_descendants;
	bool follow_children;
	bool no_arguments; /* they can hold secrets */
	const char *cgroup;
	char *cgroup_directory; /* once resolved, as is the chain */
	struct cgroup_chain cgroup_chain;
	char **command;
	const char *run_as; /* or NULL */
	struct user user;   /* whom that names, once resolved */
};

/* Adds a comma-separated list to the ids. */
must_check struct error *target_add_ids(struct target *target, const char *option,
					const char *list);
/* Checks that the target exists and can be profiled. */
must_check struct error *target_resolve(struct target *target);
/* "redis-server (pid 412)", or the command line. The caller frees it. */
char *target_describe(const struct target *target);
void target_free(struct target *target);
