/* A command that is forked at once and held before its exec until capture is live. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "target/user.h"

struct launch {
	pid_t pid; /* 0 when there is no child to wait for */
	int gate;  /* a socket to the child, until its exec is known to have worked or failed */
	bool released;
	const char *name;
	int status; /* as a shell would report it, once pid is 0 again */
};

/*
 * Call this before changing any limit, priority or signal, so that the command inherits none.
 * The child is already `user`, if that is not NULL, when this returns.
 */
must_check struct error *launch_hold(struct launch *launch, char **command,
				     const struct user *user);
/* Lets it exec, and waits a second at most to hear of a failure, since an exec can hang. */
must_check struct error *launch_release(struct launch *launch);
/* Tells, once, of an exec that has failed since. The status is then 126 or 127. Never blocks. */
must_check struct error *launch_exec_error(struct launch *launch);
/* Ends a command that is still held, so that it never runs. */
void launch_cancel(struct launch *launch);
/* True once the command has exited. A stopped one has not. Never blocks. */
bool launch_has_exited(struct launch *launch);
