#include "target/cgroup.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"

/* A cgroup's id is its directory's inode number. */
static bool read_id(const char *path, uint64_t *id)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return false;
	*id = status.st_ino;
	return true;
}

static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	for (struct mntent *mount; mounts && !found && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2"))
			found = xstrdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return found;
}

struct error *cgroup_find_id(const char *path, uint64_t *id)
{
	autofree char *mount = find_mount();
	autofree char *mounted = xasprintf("%s/%s", mount ?: "", path);

	if (*path && (read_id(path, id) || (mount && read_id(mounted, id))))
		return NULL;
	if (!mount)
		return error_hint(error_new("-G %s: no cgroup v2 hierarchy is mounted", path),
				  "Version 1 is not supported. Use -p with --tree instead.");
	return error_hint(error_new("-G: '%s' is not a cgroup v2 directory", path),
			  "Give a path under %s; the line that starts with 0:: in /proc/PID/cgroup "
			  "has a process's.",
			  mount);
}
