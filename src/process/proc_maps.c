#include "process/proc_maps.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/io.h"

#define MAX_MAPS_BYTES (256 * MIB)

static void parse_line(struct proc_maps *maps, const char *line)
{
	const char *permissions = strchr(line, ' ');
	struct mapping_info info;
	unsigned int major, minor;
	int path_at = 0;

	if (!permissions || strnlen(permissions, 4) < 4)
		return;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &info.start, &info.end, &info.file_offset, &major, &minor, &info.inode,
		   &path_at) != 6)
		return;
	info.device = makedev(major, minor);
	info.path = line + path_at;
	if (permissions[3] == 'x')
		vec_push(&maps->all, info);
	if (info.inode)
		vec_push(&maps->files, info);
}

static bool read_through(struct proc_maps *maps, pid_t pid, pid_t tid)
{
	autofree char *path = xasprintf("/proc/%d/task/%d/maps", pid, tid);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(maps->text);
	maps->text = fd < 0 ? NULL : io_read_rest(fd, MAX_MAPS_BYTES, NULL);
	maps->tid = tid;
	maps->files.count = 0;
	for (char *rest = maps->text; rest;)
		parse_line(maps, strsep(&rest, "\n"));
	return maps->all.count;
}

void proc_maps_read(struct proc_maps *maps, pid_t pid)
{
	autofree char *path = NULL;
	struct dirent *entry;
	DIR *threads;

	memset(maps, 0, sizeof(*maps));
	if (read_through(maps, pid, pid))
		return;
	/* A main thread that has exited shows no address space, though the others still have it. */
	path = xasprintf("/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return;
	while ((entry = readdir(threads))) {
		pid_t tid = atoi(entry->d_name);

		if (tid > 0 && tid != pid && read_through(maps, pid, tid))
			break;
	}
	closedir(threads);
}

void proc_maps_free(struct proc_maps *maps)
{
	vec_free(&maps->all);
	vec_free(&maps->files);
	free(maps->text);
}
