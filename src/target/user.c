#include "target/user.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_id(const char *variable, unsigned int *id)
{
	const char *text = secure_getenv(variable);
	char *end;

	if (!text || !*text)
		return false;
	*id = (unsigned int)strtoul(text, &end, 10);
	return !*end;
}

void user_give_to_invoker(int fd)
{
	uid_t uid;
	gid_t gid;

	/* Some file systems have no owners, and the file is no worse for that. */
	if (!geteuid() && read_id("SUDO_UID", &uid))
		(void)!fchown(fd, uid, read_id("SUDO_GID", &gid) ? gid : (gid_t)-1);
}
