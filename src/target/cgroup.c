#include "target/cgroup.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/alloc.h"

/* A cgroup's id is its directory's inode number. */
static __u64 read_id(const char *path)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

void cgroup_read_chain(const char *directory, struct cgroup_chain *chain)
{
	autofree char *path = xstrdup(directory);
	char *slash;

	*chain = (struct cgroup_chain){ 0 };
	for (int level = 0; level < CGROUP_LEVELS && (slash = strrchr(path, '/')); level++) {
		union cgroup_name name = { 0 };

		snprintf(name.text, sizeof(name), "%s", slash + 1);
		chain->ids[level] = read_id(path);
		chain->names[level] = cgroup_name_hash(&name);
		*slash = 0;
	}
}

static bool try_path(const char *path, char **directory, struct cgroup_chain *chain)
{
	autofree char *real = realpath(path, NULL);

	if (!real)
		return false;
	cgroup_read_chain(real, chain);
	if (chain->ids[0])
		*directory = take(real);
	return chain->ids[0];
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

struct error *cgroup_find(const char *path, char **directory, struct cgroup_chain *chain)
{
	autofree char *mount = find_mount();
	autofree char *mounted = xasprintf("%s/%s", mount ?: "", path);

	if (*path &&
	    (try_path(path, directory, chain) || (mount && try_path(mounted, directory, chain))))
		return NULL;
	if (!mount)
		return error_hint(error_new("-G %s: no cgroup v2 hierarchy is mounted", path),
				  "Version 1 is not supported. Use -p with --tree instead.");
	return error_hint(error_new("-G: '%s' is not a cgroup v2 directory", path),
			  "Give a path under %s; the line that starts with 0:: in /proc/PID/cgroup "
			  "has a process's.",
			  mount);
}
