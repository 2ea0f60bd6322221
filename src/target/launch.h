/* A command that is forked at once and held before its exec until capture is live. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "target/user.h"

struct launch {
	pid_t pid; /* 0 when there is no child to wait for */
	int gate;
	const char *name;
	int status; /* as a shell would report it, once pid is 0 again */
};

/*
 * Call this before changing any limit, priority or signal, so that the command inherits none.
 * The child is already `user`, if that is not NULL, when this returns.
 */
must_check struct error *launch_hold(struct launch *launch, char **command,
				     const struct user *user);
/* Lets it exec. If that fails, the status is 126 or 127. */
must_check struct error *launch_release(struct launch *launch);
/* Ends a command that is still held, so that it never runs. */
void launch_cancel(struct launch *launch);
/* True once the command has exited. A stopped one has not. Never blocks. */
bool launch_has_exited(struct launch *launch);
