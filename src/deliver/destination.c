#include "deliver/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"
#include "base/text.h"
#include "deliver/directory.h"
#include "target/user.h"

static struct error *unwritable(int code, const struct destination *destination, const char *name)
{
	int directory_bytes = (int)(destination->name - destination->path);
	struct error *error =
		error_errno(code, "cannot write %.*s%s", directory_bytes, destination->path, name);

	if (code == EPIPE)
		return error_hint(error, "The program that was reading it has exited.");
	if (code == EINTR)
		return error_hint(error, "Nothing was reading it when offcpu was told to stop.");
	if (code == ENOSPC || code == EDQUOT || code == EFBIG)
		return error_hint(error, "Make room, or give -o a path on another disk.");
	return error_hint(error, "Give -o a file in a directory that exists and is writable.");
}

static int create_in(int directory, const char *name, mode_t mode)
{
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd >= 0)
		user_give_to_invoker(fd);
	return fd;
}

static char *temporary_name(void)
{
	unsigned long long random = (unsigned long long)getpid();

	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	return xasprintf(".offcpu-%016llx.tmp", random);
}

/* These names mean a descriptor of ours; opening them anew would lose its offset. */
static int own_descriptor(const char *path)
{
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	return text_starts(path, "/dev/fd/") ? (int)strtol(path + strlen("/dev/fd/"), NULL, 10)
					     : -1;
}

static struct error *open_stream(struct destination *destination, const struct stat *found)
{
	struct stat status;

	if (S_ISFIFO(found->st_mode) && !user_is_trusted(found->st_uid))
		return error_hint(error_new("%s is another user's pipe", destination->path),
				  "Remove it, or give -o another path.");
	destination->stream = openat(destination->directory, destination->name,
				     O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (destination->stream < 0 || fstat(destination->stream, &status))
		return unwritable(errno, destination, destination->name);
	/* Another user may have replaced the file between the check and the open. */
	if (status.st_mode != found->st_mode || status.st_uid != found->st_uid)
		return unwritable(EPERM, destination, destination->name);
	return NULL;
}

static struct error *check_name(struct destination *destination)
{
	int directory = destination->directory;
	const char *name = destination->name;
	struct stat status;

	if (fstatat(directory, *name ? name : ".", &status, AT_SYMLINK_NOFOLLOW)) {
		if (errno != ENOENT)
			return unwritable(errno, destination, name);
	} else if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) {
		return open_stream(destination, &status);
	} else if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
		return unwritable(S_ISDIR(status.st_mode) ? EISDIR : EPERM, destination, name);
	}

	autofree char *probe = temporary_name();
	autoclose int fd = create_in(directory, probe, 0600);

	return fd < 0 || unlinkat(directory, probe, 0) ? unwritable(errno, destination, name)
						       : NULL;
}

static char *directory_of(const struct destination *destination)
{
	return xasprintf("%.*s.", (int)(destination->name - destination->path), destination->path);
}

static struct error *open_by_path(struct destination *destination)
{
	const char *path = destination->path;
	autofree char *directory = directory_of(destination);
	bool planted;

	destination->directory = directory_open(directory, &planted);
	if (planted)
		return error_hint(error_new("%s leads through another user's symbolic link", path),
				  "Root does not follow those. Give -o the real path.");
	if (destination->directory < 0)
		return unwritable(errno, destination, destination->name);
	return check_name(destination);
}

struct error *destination_open(struct destination *destination, const char *path)
{
	*destination = (struct destination){ .path = xstrdup(path), .directory = -1, .stream = -1 };

	const char *slash = strrchr(destination->path, '/');
	int own = own_descriptor(path);

	destination->name = slash ? slash + 1 : destination->path;
	if (own < 0)
		return open_by_path(destination);
	destination->stream = fcntl(own, F_DUPFD_CLOEXEC, 0);
	if (destination->stream < 0 || (fcntl(own, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return unwritable(EBADF, destination, destination->name);
	return NULL;
}

struct error *destination_reopen(struct destination *now, const struct destination *first)
{
	autofree char *directory = directory_of(first);
	bool planted = false;

	*now = (struct destination){ .path = xstrdup(first->path), .directory = -1, .stream = -1 };
	now->name = now->path + (first->name - first->path);
	if (first->stream >= 0)
		now->stream = fcntl(first->stream, F_DUPFD_CLOEXEC, 0);
	else
		now->directory = directory_reopen(directory, first->directory, &planted);
	if (now->stream >= 0 || now->directory >= 0)
		return NULL;
	if (planted)
		return error_hint(
			error_new("%s now leads through another user's symbolic link", now->path),
			"Put a directory in the link's place, and later periods go there.");
	if (errno == ENOENT)
		return error_hint(error_new("the directory of %s is gone", now->path),
				  "Make it again, and later periods go there.");
	return unwritable(errno, now, now->name);
}

void destination_rename(struct destination *destination, const char *name)
{
	autofree char *earlier = destination->path;
	int directory_bytes = (int)(destination->name - earlier);

	destination->path = xasprintf("%.*s%s", directory_bytes, earlier, name);
	destination->name = destination->path + directory_bytes;
}

void destination_free(struct destination *destination)
{
	free(take(destination->path));
	cleanup_close(&destination->directory);
	cleanup_close(&destination->stream);
}

bool destination_is_same(const struct destination *a, const struct destination *b)
{
	struct stat one, other;

	if (a->stream >= 0 || b->stream >= 0)
		return !strcmp(a->path, b->path);
	return !strcmp(a->name, b->name) && !fstat(a->directory, &one) &&
	       !fstat(b->directory, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

struct error *staged_open(struct staged_output *staged, const struct destination *destination,
			  const char *name, mode_t mode)
{
	bool is_stream = destination->stream >= 0;
	autofree char *temporary = is_stream ? NULL : temporary_name();
	int fd = is_stream ? fcntl(destination->stream, F_DUPFD_CLOEXEC, 0)
			   : create_in(destination->directory, temporary, mode);

	if (fd < 0)
		return unwritable(errno, destination, name);
	*staged = (struct staged_output){ fdopen(fd, "w"), destination, xstrdup(name),
					  take(temporary) };
	if (!staged->out)
		alloc_failed();
	return NULL;
}

struct error *staged_close(struct staged_output *staged, struct error *error)
{
	autofree char *name = staged->name, *temporary = staged->temporary;
	int directory = staged->destination->directory;
	bool failed = fflush(staged->out) || ferror(staged->out);
	int code = failed ? errno ?: EIO : 0;

	if (fclose(staged->out) && !code)
		code = errno;
	if (temporary && !code && !error && renameat(directory, temporary, directory, name))
		code = errno;
	if (temporary && (code || error))
		unlinkat(directory, temporary, 0);
	return error_first(error, code ? unwritable(code, staged->destination, name) : NULL);
}

struct error *destination_check_old(const struct destination *destination)
{
	autofree char *old = xasprintf("%s.old", destination->name);
	struct stat status;

	if (fstatat(destination->directory, old, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? NULL : unwritable(errno, destination, old);
	return S_ISDIR(status.st_mode) ? unwritable(EISDIR, destination, old) : NULL;
}

bool destination_names(const struct destination *destination, const char *name, int fd)
{
	struct stat named, held;

	return !fstatat(destination->directory, name, &named, AT_SYMLINK_NOFOLLOW) &&
	       !fstat(fd, &held) && named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

void destination_remove_if_empty(const struct destination *destination, const char *name)
{
	struct stat status;

	if (!fstatat(destination->directory, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    S_ISREG(status.st_mode) && !status.st_size)
		unlinkat(destination->directory, name, 0);
}

bool destination_is_growing(const struct destination *destination, const char *name)
{
	autoclose int fd = openat(destination->directory, name,
				  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

void destination_mark_grown(int fd)
{
	flock(fd, LOCK_UN);
}

struct error *destination_create(const struct destination *destination, const char *name, int *fd)
{
	autofree char *old = xasprintf("%s.old", name);

	if (renameat(destination->directory, name, destination->directory, old) && errno != ENOENT)
		return unwritable(errno, destination, old);
	*fd = create_in(destination->directory, name, 0600);
	if (*fd < 0)
		return unwritable(errno, destination, name);
	flock(*fd, LOCK_EX | LOCK_NB);
	return NULL;
}

struct error *destination_create_scratch(int *fd)
{
	*fd = io_open_scratch();
	return *fd < 0 ? error_errno(errno, "cannot make a temporary file") : NULL;
}
