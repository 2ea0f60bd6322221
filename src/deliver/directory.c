#include "deliver/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "target/user.h"

#define MAX_LINKS 40
#define AS_DIRECTORY (O_PATH | O_DIRECTORY | O_CLOEXEC)

struct walk {
	int links;
	bool planted;
};

static int walk_path(struct walk *walk, int from, const char *path);

static int walk_name(struct walk *walk, int from, const char *name)
{
	autoclose int fd = openat(from, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	char target[PATH_MAX] = "";
	struct statfs system;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || fstatfs(fd, &system))
		return -1;
	if (!S_ISLNK(status.st_mode))
		return openat(fd, ".", AS_DIRECTORY);
	/* Nobody can plant a link in /proc, and the text of one does not say where it leads. */
	if (system.f_type == PROC_SUPER_MAGIC)
		return openat(from, name, AS_DIRECTORY);

	walk->planted = !user_is_trusted(status.st_uid);
	if (walk->planted || ++walk->links > MAX_LINKS) {
		errno = ELOOP;
		return -1;
	}
	if (readlinkat(fd, "", target, sizeof(target) - 1) < 0)
		return -1;
	return walk_path(walk, from, target);
}

static int walk_path(struct walk *walk, int from, const char *path)
{
	autofree char *names = xstrdup(path);
	int fd = openat(from, *path == '/' ? "/" : ".", AS_DIRECTORY);

	for (char *rest = names, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
		autoclose int parent = fd;

		fd = walk_name(walk, parent, *name ? name : ".");
	}
	return fd;
}

int directory_open(const char *path, bool *planted)
{
	struct walk walk = { 0 };
	int fd = geteuid() ? open(path, AS_DIRECTORY) : walk_path(&walk, AT_FDCWD, path);

	*planted = walk.planted;
	return fd;
}

int directory_reopen(const char *path, int first, bool *planted)
{
	struct walk walk = { 0 };
	struct stat now, then;
	bool same = !stat(path, &now) && !fstat(first, &then) && now.st_dev == then.st_dev &&
		    now.st_ino == then.st_ino;
	int fd = same ? fcntl(first, F_DUPFD_CLOEXEC, 0) : walk_path(&walk, AT_FDCWD, path);

	*planted = walk.planted;
	return fd;
}
