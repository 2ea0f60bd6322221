/* The users on whose behalf offcpu runs as root. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct user {
	char *name, *home;
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
};

/* Looks up a name, or else a uid. The caller frees the user. */
must_check struct error *user_find(const char *text, struct user *user);
/* For a child that is about to exec: there is no way back. Returns 0 or an errno. */
int user_become(const struct user *user);
void user_free(struct user *user);

/* True for root, for our own user, and for the one who ran sudo. */
bool user_is_trusted(uid_t uid);
/* Under sudo, makes the invoking user the owner of a file that was just created. */
void user_give_to_invoker(int fd);
