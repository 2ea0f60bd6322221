#include "process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <utlist.h>

#include "base/alloc.h"
#include "base/io.h"
#include "base/log.h"
#include "elf/debuginfod.h"

#define PROC_PATH_BYTES 80

struct root {
	int fd;
	uint64_t mount_id;
	uint64_t inode;
	size_t users;
	struct root *prev, *next;
};

struct mapped_file {
	struct file_pool *pool;
	size_t users;
	struct file_view view;
	struct mapping_info mapping; /* owns its path, which is NULL for a file made from memory */
	struct stat status;
	int fd;			  /* under the pool's lock; -1 while closed */
	struct mapped_file *prev, *next; /* likewise */
};

struct file_pool {
	pthread_mutex_t lock;
	size_t budget;
	size_t held;	   /* descriptors of files, and pinned ones */
	struct mapped_file *open; /* those that can be opened again, least recently used first */
	struct root *roots;
	size_t pinned;
	bool warned;
	struct debuginfod debuginfod;
};

struct file_pool *file_pool_new(size_t descriptors)
{
	struct file_pool *pool = xcalloc(1, sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	pool->budget = descriptors;
	return pool;
}

void file_pool_free(struct file_pool *pool)
{
	debuginfod_free(&pool->debuginfod);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

static void close_locked(struct mapped_file *file)
{
	if (file->fd < 0)
		return;
	if (file->mapping.path)
		DL_DELETE(file->pool->open, file);
	cleanup_close(&file->fd);
	file->pool->held--;
}

static void count_locked(struct file_pool *pool, int change)
{
	pool->held += change;
	while (pool->held > pool->budget && pool->open)
		close_locked(pool->open);
}

static void count(struct file_pool *pool, int change)
{
	pthread_mutex_lock(&pool->lock);
	count_locked(pool, change);
	pthread_mutex_unlock(&pool->lock);
}

/* Takes over the descriptor. */
static void hold(struct mapped_file *file, int fd)
{
	pthread_mutex_lock(&file->pool->lock);
	close_locked(file);
	file->fd = fd;
	if (file->mapping.path)
		DL_APPEND(file->pool->open, file);
	count_locked(file->pool, 1);
	pthread_mutex_unlock(&file->pool->lock);
}

struct file_view file_view_copy(const struct file_view *view)
{
	if (view->root)
		view->root->users++;
	return *view;
}

bool file_pool_pin(struct file_pool *pool)
{
	if (pool->pinned < pool->budget / 2) {
		pool->pinned++;
		count(pool, 1);
		return true;
	}
	if (!pool->warned)
		log_warning("too few descriptors to follow every process's files, so names may be "
			    "missing\nRaise the limit (ulimit -Hn).");
	pool->warned = true;
	return false;
}

void file_pool_unpin(struct file_pool *pool)
{
	pool->pinned--;
	count(pool, -1);
}

/* Takes over the descriptor of a directory. */
static struct root *share_root(struct file_pool *pool, int directory)
{
	autoclose int fd = directory;
	struct root *root = pool->roots;
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status))
		return NULL;
	while (root && (root->mount_id != status.stx_mnt_id || root->inode != status.stx_ino))
		root = root->next;
	if (!root && file_pool_pin(pool)) {
		root = xcalloc(1, sizeof(*root));
		root->fd = take_fd(&fd);
		root->mount_id = status.stx_mnt_id;
		root->inode = status.stx_ino;
		DL_APPEND(pool->roots, root);
	}
	if (root)
		root->users++;
	return root;
}

void root_release(struct file_pool *pool, struct root *root)
{
	if (!root || --root->users)
		return;
	DL_DELETE(pool->roots, root);
	close(root->fd);
	free(root);
	file_pool_unpin(pool);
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

struct root *root_open_tmp(struct file_pool *pool, pid_t tid)
{
	autoclose int root = open_root_of(tid);

	return root < 0 ? NULL : share_root(pool, locate_inside(root, "/tmp/."));
}

void file_view_release(struct file_pool *pool, struct file_view *view)
{
	root_release(pool, take(view->root));
}

void file_view_refresh(struct file_pool *pool, struct file_view *view)
{
	int fd = open_root_of(view->tid);

	if (fd < 0)
		return;

	struct root *root = share_root(pool, fd);

	file_view_release(pool, view);
	view->root = root;
}

enum route {
	ROUTE_MAP_FILES, /* reaches deleted files, but needs the process and CAP_SYS_ADMIN */
	ROUTE_THEIR_ROOT,
	ROUTE_OUR_ROOT, /* /proc gives the paths of a chroot as its reader sees them */
	ROUTE_COUNT
};

static int locate(enum route route, const struct file_view *view,
		  const struct mapping_info *mapping)
{
	char path[PROC_PATH_BYTES];

	if (route == ROUTE_OUR_ROOT)
		return open(mapping->path, O_PATH | O_CLOEXEC);
	if (route == ROUTE_THEIR_ROOT)
		return view->root ? locate_inside(view->root->fd, mapping->path) : -1;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, view->tid,
		 mapping->start, mapping->end);
	return open(path, O_PATH | O_CLOEXEC);
}

static bool has_path(int fd, const char *path)
{
	autofree char *link = xasprintf("/proc/self/fd/%d", fd);
	char target[PATH_MAX];
	ssize_t length = readlink(link, target, sizeof(target));

	return length == (ssize_t)strlen(path) && !memcmp(target, path, length);
}

/*
 * btrfs gives stat a device per subvolume. On overlayfs a mapping may have the numbers of the
 * layer below, while stat has a layer number in the inode's high bits, or the inode from before a
 * copy-up.
 */
static bool is_mapped_file(int fd, const struct stat *status, enum route route,
			   const struct mapping_info *mapping)
{
	struct statfs system;

	if (status->st_dev == mapping->device && status->st_ino == mapping->inode)
		return true;
	if (fstatfs(fd, &system))
		return false;
	if (system.f_type == BTRFS_SUPER_MAGIC)
		return status->st_ino == mapping->inode;
	if (system.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;
	return (uint32_t)status->st_ino == (uint32_t)mapping->inode ||
	       (route == ROUTE_MAP_FILES && has_path(fd, mapping->path));
}

static int open_mapped(const struct file_view *view, const struct mapping_info *mapping,
		       struct stat *status)
{
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		autoclose int handle = locate(route, view, mapping);
		int fd;

		if (handle < 0 || fstat(handle, status) || !S_ISREG(status->st_mode) ||
		    !is_mapped_file(handle, status, route, mapping))
			continue;
		fd = io_reopen(handle);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

/* The change time is left out because unlinking moves it. */
static bool is_unchanged(const struct stat *then, const struct stat *now)
{
	return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
	       then->st_size == now->st_size && then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
	       then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

struct mapped_file *mapped_file_open(struct file_pool *pool, struct file_view *view,
		       const struct mapping_info *mapping)
{
	struct stat status;
	struct mapped_file *file;
	int fd;

	/* No record tells of a chroot or a change of mount namespace. */
	file_view_refresh(pool, view);
	fd = open_mapped(view, mapping, &status);
	if (fd < 0)
		return NULL;
	file = xmalloc(sizeof(*file));
	*file = (struct mapped_file){ .pool = pool,
			       .users = 1,
			       .view = file_view_copy(view),
			       .mapping = *mapping,
			       .status = status,
			       .fd = -1 };
	file->mapping.path = xstrdup(mapping->path);
	hold(file, fd);
	return file;
}

struct mapped_file *mapped_file_from_memory(struct file_pool *pool, const void *data, size_t bytes)
{
	autoclose int fd = memfd_create("offcpu", MFD_CLOEXEC);
	struct stat status;
	struct mapped_file *file;

	if (fd < 0 || !io_write_at(fd, data, bytes, 0) || fstat(fd, &status))
		return NULL;
	file = xmalloc(sizeof(*file));
	*file = (struct mapped_file){ .pool = pool, .users = 1, .status = status, .fd = -1 };
	hold(file, take_fd(&fd));
	return file;
}

struct mapped_file *mapped_file_share(struct mapped_file *file)
{
	file->users++;
	return file;
}

void mapped_file_release(struct mapped_file *file)
{
	if (!file || --file->users)
		return;
	pthread_mutex_lock(&file->pool->lock);
	close_locked(file);
	pthread_mutex_unlock(&file->pool->lock);
	file_view_release(file->pool, &file->view);
	free((char *)file->mapping.path);
	free(file);
}

uint64_t mapped_file_bytes(const struct mapped_file *file)
{
	return (uint64_t)file->status.st_size;
}

bool mapped_file_backs(struct mapped_file *file, struct file_view *view, const struct mapping_info *mapping)
{
	autoclose int fd = -1;
	struct stat status;
	bool pinned;

	/* An inode number is not reused while the file is open, but btrfs subvolumes share them. */
	pthread_mutex_lock(&file->pool->lock);
	pinned = file->fd >= 0 && file->status.st_dev == mapping->device &&
		 !fstat(file->fd, &status);
	pthread_mutex_unlock(&file->pool->lock);
	if (pinned)
		return is_unchanged(&file->status, &status);

	fd = open_mapped(view, mapping, &status);
	if (fd < 0 || !is_unchanged(&file->status, &status))
		return false;
	hold(file, take_fd(&fd));
	return true;
}

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int mapped_file_borrow(struct mapped_file *file)
{
	autoclose int fd = -1;
	struct stat status;
	int kept;

	pthread_mutex_lock(&file->pool->lock);
	if (file->fd >= 0) {
		fd = duplicate(file->fd);
		if (file->mapping.path) {
			DL_DELETE(file->pool->open, file);
			DL_APPEND(file->pool->open, file);
		}
	}
	pthread_mutex_unlock(&file->pool->lock);
	if (fd >= 0)
		return !fstat(fd, &status) && is_unchanged(&file->status, &status) ? take_fd(&fd)
										   : -1;

	if (file->mapping.path)
		fd = open_mapped(&file->view, &file->mapping, &status);
	if (fd < 0 || !is_unchanged(&file->status, &status))
		return -1;
	kept = duplicate(fd);
	if (kept >= 0)
		hold(file, kept);
	return take_fd(&fd);
}

const char *mapped_file_path(const struct mapped_file *file)
{
	return file->mapping.path;
}

struct debuginfod *file_pool_debuginfod(struct file_pool *pool)
{
	return &pool->debuginfod;
}

/* The kernel's own files pass for regular ones, but reading them can block or have effects. */
static bool is_stored_file(int handle)
{
	struct statfs system;
	struct stat status;

	return !fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_size &&
	       !fstatfs(handle, &system) && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC && system.f_type != DEBUGFS_MAGIC &&
	       system.f_type != TRACEFS_MAGIC;
}

int mapped_file_open_related(const struct mapped_file *file, enum file_side side, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
	autoclose int handle = -1;
	int from = AT_FDCWD;

	if (side == FILE_IN_TARGET) {
		if (!file->view.root)
			return -1;
		from = file->view.root->fd;
		how.resolve |= RESOLVE_IN_ROOT;
	} else if (side == FILE_ON_HOST) {
		how.resolve |= RESOLVE_NO_SYMLINKS;
	}
	handle = (int)syscall(SYS_openat2, from, path, &how, sizeof(how));
	return handle >= 0 && is_stored_file(handle) ? io_reopen(handle) : -1;
}
