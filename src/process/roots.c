#include "process/roots.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

#include "base/alloc.h"

struct root {
	int fd;
	uint64_t mount_id;
	uint64_t inode;
	size_t users;
	struct root *prev, *next;
};

/* Takes over the descriptor of a directory. */
static struct root *share_root(struct roots *roots, int directory)
{
	autoclose int fd = directory;
	struct root *root = roots->all;
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status))
		return NULL;
	while (root && (root->mount_id != status.stx_mnt_id || root->inode != status.stx_ino))
		root = root->next;
	if (!root && budget_pin(roots->budget, NEED_STACKS_OR_NAMES)) {
		root = xcalloc(1, sizeof(*root));
		root->fd = take_fd(&fd);
		root->mount_id = status.stx_mnt_id;
		root->inode = status.stx_ino;
		DL_APPEND(roots->all, root);
	}
	if (root)
		root->users++;
	return root;
}

void root_release(struct roots *roots, struct root *root)
{
	if (!root || --root->users)
		return;
	DL_DELETE(roots->all, root);
	close(root->fd);
	free(root);
	budget_unpin(roots->budget);
}

int root_descriptor(const struct root *root)
{
	return root->fd;
}

static int open_root_of(pid_t tid)
{
	autofree char *path = xasprintf("/proc/%d/root", tid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* An O_PATH descriptor, which is harmless to get even for a device or a FIFO. */
static int locate_inside(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int root_locate(const struct root *root, const char *path)
{
	return root ? locate_inside(root->fd, path) : -1;
}

struct root *root_open_tmp(struct roots *roots, pid_t tid)
{
	autoclose int root = open_root_of(tid);

	return root < 0 ? NULL : share_root(roots, locate_inside(root, "/tmp/."));
}

void file_view_release(struct roots *roots, struct file_view *view)
{
	root_release(roots, take(view->root));
}

void file_view_refresh(struct roots *roots, struct file_view *view)
{
	int fd = open_root_of(view->tid);

	if (fd < 0)
		return;

	struct root *root = share_root(roots, fd);

	file_view_release(roots, view);
	view->root = root;
}

struct file_view file_view_copy(const struct file_view *view)
{
	if (view->root)
		view->root->users++;
	return *view;
}
