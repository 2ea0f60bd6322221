#include "process/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "base/alloc.h"
#include "base/io.h"

#define PROC_PATH_BYTES 80
/* A small file that was written lately is likely to be written again, as by the next build. */
#define MAX_COPIED_BYTES (64 * MIB)
#define MAX_COPIED_AGE_S (24 * 60 * 60L)

struct mapped_file {
	struct file_pool *pool;
	size_t users;
	struct file_view view;
	struct mapping_info mapping; /* owns its path, which is NULL for a file made from memory */
	struct stat status;
	bool is_own;			 /* a copy or made from memory, so it stays open */
	bool is_copy;			 /* charged to the budget */
	int fd;				 /* under the pool's lock; -1 while closed */
	struct mapped_file *prev, *next; /* likewise */
};

void file_pool_init(struct file_pool *pool, size_t descriptors, uint64_t bytes)
{
	*pool = (struct file_pool){ .budget = { .max_descriptors = descriptors,
						.max_bytes = bytes },
				    .roots.budget = &pool->budget };
	pthread_mutex_init(&pool->lock, NULL);
}

void file_pool_free(struct file_pool *pool)
{
	debuginfod_free(&pool->debuginfod);
	pthread_mutex_destroy(&pool->lock);
}

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static void close_locked(struct mapped_file *file)
{
	if (file->fd < 0)
		return;
	if (!file->is_own) {
		DL_DELETE(file->pool->open, file);
		file->pool->open_count--;
	}
	cleanup_close(&file->fd);
}

/* Takes over the descriptor, and closes the least recently used ones to keep to the budget. */
static void hold(struct mapped_file *file, int fd)
{
	struct file_pool *pool = file->pool;

	pthread_mutex_lock(&pool->lock);
	close_locked(file);
	file->fd = fd;
	DL_APPEND(pool->open, file);
	pool->open_count++;
	while (pool->open && pool->open_count + pool->budget.pinned > pool->budget.max_descriptors)
		close_locked(pool->open);
	pthread_mutex_unlock(&pool->lock);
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
		return root_locate(view->root, mapping->path);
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
	file_view_refresh(&pool->roots, view);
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

/* Takes over the descriptor of a file that nobody else can change. */
static struct mapped_file *own_file(struct file_pool *pool, int fd)
{
	struct mapped_file *file = xmalloc(sizeof(*file));

	*file = (struct mapped_file){ .pool = pool, .users = 1, .is_own = true, .fd = fd };
	fstat(fd, &file->status);
	return file;
}

struct mapped_file *mapped_file_from_memory(struct file_pool *pool, const void *data, size_t bytes)
{
	autoclose int fd = memfd_create("offcpu", MFD_CLOEXEC);

	return fd >= 0 && io_write_at(fd, data, bytes, 0) ? own_file(pool, take_fd(&fd)) : NULL;
}

/* A descriptor of a scratch file with the same contents, or -1. */
static int copy_contents(struct mapped_file *file)
{
	autoclose int from = mapped_file_borrow(file);
	autoclose int to = io_open_scratch();
	off_t at = 0, bytes = file->status.st_size;
	struct stat status;

	while (at < bytes) {
		if (sendfile(to, from, &at, bytes - at) <= 0)
			return -1;
	}
	return !fstat(from, &status) && is_unchanged(&file->status, &status) ? take_fd(&to) : -1;
}

static struct mapped_file *share(struct mapped_file *file)
{
	file->users++;
	return file;
}

struct mapped_file *mapped_file_preserve(struct mapped_file *file)
{
	struct budget *budget = &file->pool->budget;
	uint64_t bytes = mapped_file_bytes(file);
	struct mapped_file *copy;
	int fd;

	if (file->is_own || bytes > MAX_COPIED_BYTES ||
	    file->status.st_mtim.tv_sec < time(NULL) - MAX_COPIED_AGE_S ||
	    !budget_charge(budget, bytes, NEED_PRECAUTION))
		return share(file);
	fd = copy_contents(file);
	if (fd < 0 || !budget_pin(budget, NEED_PRECAUTION)) {
		cleanup_close(&fd);
		budget_refund(budget, bytes);
		return share(file);
	}
	copy = own_file(file->pool, fd);
	copy->is_copy = true;
	copy->view = file_view_copy(&file->view);
	copy->mapping.path = xstrdup(file->mapping.path);
	return copy;
}

uint64_t mapped_file_charged_bytes(const struct mapped_file *file)
{
	return file && file->is_copy ? mapped_file_bytes(file) : 0;
}

bool mapped_file_is_gone(struct mapped_file *file)
{
	autoclose int fd = -1;
	struct stat status;

	pthread_mutex_lock(&file->pool->lock);
	if (file->fd >= 0)
		fd = duplicate(file->fd);
	pthread_mutex_unlock(&file->pool->lock);
	return fd >= 0 &&
	       (fstat(fd, &status) || !status.st_nlink || !is_unchanged(&file->status, &status));
}

void mapped_file_release(struct mapped_file *file)
{
	if (!file || --file->users)
		return;
	pthread_mutex_lock(&file->pool->lock);
	close_locked(file);
	pthread_mutex_unlock(&file->pool->lock);
	file_view_release(&file->pool->roots, &file->view);
	if (file->is_copy) {
		budget_refund(&file->pool->budget, mapped_file_bytes(file));
		budget_unpin(&file->pool->budget);
	}
	free((char *)file->mapping.path);
	free(file);
}

uint64_t mapped_file_bytes(const struct mapped_file *file)
{
	return (uint64_t)file->status.st_size;
}

bool mapped_file_backs(struct mapped_file *file, struct file_view *view,
		       const struct mapping_info *mapping)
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

int mapped_file_borrow(struct mapped_file *file)
{
	autoclose int fd = -1;
	struct stat status;
	int kept;

	pthread_mutex_lock(&file->pool->lock);
	if (file->fd >= 0) {
		fd = duplicate(file->fd);
		if (!file->is_own) {
			DL_DELETE(file->pool->open, file);
			DL_APPEND(file->pool->open, file);
		}
	}
	pthread_mutex_unlock(&file->pool->lock);
	if (fd >= 0)
		return !fstat(fd, &status) && is_unchanged(&file->status, &status) ? take_fd(&fd)
										   : -1;

	if (!file->is_own)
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
		from = root_descriptor(file->view.root);
		how.resolve |= RESOLVE_IN_ROOT;
	} else if (side == FILE_ON_HOST) {
		how.resolve |= RESOLVE_NO_SYMLINKS;
	}
	handle = (int)syscall(SYS_openat2, from, path, &how, sizeof(how));
	return handle >= 0 && is_stored_file(handle) ? io_reopen(handle) : -1;
}
