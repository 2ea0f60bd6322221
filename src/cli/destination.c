#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "target/user.h"

static struct error *unwritable(int code, const struct destination *destination, const char *name)
{
	int directory_bytes = (int)(destination->name - destination->path);
	struct error *error =
		error_errno(code, "cannot write %.*s%s", directory_bytes, destination->path, name);

	if (code == EPIPE)
		return error_hint(error, "The program that was reading it has exited.");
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

static bool check_writable(struct destination *destination)
{
	int directory = destination->directory;
	struct stat status;

	if (!fstatat(directory, destination->name, &status, AT_SYMLINK_NOFOLLOW)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EPERM;
		if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) {
			destination->stream = openat(directory, destination->name,
						     O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
			/* It may have been swapped for a file since. */
			return destination->stream >= 0 && !fstat(destination->stream, &status) &&
			       !S_ISREG(status.st_mode);
		}
		if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
			return false;
	} else if (errno != ENOENT) {
		return false;
	}

	autofree char *probe = temporary_name();
	autoclose int fd = create_in(directory, probe, 0600);

	return fd >= 0 && !unlinkat(directory, probe, 0);
}

struct error *destination_open(struct destination *destination, const char *path)
{
	*destination = (struct destination){ .path = xstrdup(path), .directory = -1, .stream = -1 };

	const char *slash = strrchr(destination->path, '/');
	int own = own_descriptor(path);
	bool usable;

	destination->name = slash ? slash + 1 : destination->path;
	if (own >= 0) {
		destination->stream = fcntl(own, F_DUPFD_CLOEXEC, 0);
		errno = EBADF;
		usable = destination->stream >= 0 && (fcntl(own, F_GETFL) & O_ACCMODE) != O_RDONLY;
	} else {
		autofree char *directory =
			xasprintf("%.*s.", (int)(destination->name - destination->path), path);

		destination->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
		errno = destination->directory < 0 ? errno : EISDIR;
		usable = destination->directory >= 0 && *destination->name &&
			 check_writable(destination);
	}
	return usable ? NULL : unwritable(errno, destination, destination->name);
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

struct error *draft_open(struct draft *draft, const struct destination *destination,
			 const char *name, mode_t mode)
{
	bool is_stream = destination->stream >= 0;
	autofree char *temporary = is_stream ? NULL : temporary_name();
	int fd = is_stream ? fcntl(destination->stream, F_DUPFD_CLOEXEC, 0)
			   : create_in(destination->directory, temporary, mode);

	if (fd < 0)
		return unwritable(errno, destination, name);
	*draft = (struct draft){ fdopen(fd, "w"), destination, xstrdup(name), take(temporary) };
	if (!draft->out)
		alloc_failed();
	return NULL;
}

struct error *draft_close(struct draft *draft, struct error *error)
{
	autofree char *name = draft->name, *temporary = draft->temporary;
	int directory = draft->destination->directory;
	bool failed = fflush(draft->out) || ferror(draft->out);
	int code = failed ? errno ?: EIO : 0;

	if (fclose(draft->out) && !code)
		code = errno;
	if (temporary && !code && !error && renameat(directory, temporary, directory, name))
		code = errno;
	if (temporary && (code || error))
		unlinkat(directory, temporary, 0);
	return error_first(error, code ? unwritable(code, draft->destination, name) : NULL);
}

struct error *destination_create(const struct destination *destination, const char *name, int *fd)
{
	autofree char *old = xasprintf("%s.old", name);

	if (renameat(destination->directory, name, destination->directory, old) && errno != ENOENT)
		return unwritable(errno, destination, old);
	*fd = create_in(destination->directory, name, 0600);
	return *fd < 0 ? unwritable(errno, destination, name) : NULL;
}

/* /var/tmp is more often on a disk than /tmp is. */
struct error *destination_create_scratch(int *fd)
{
	const char *const directories[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };

	*fd = -1;
	for (size_t i = 0; *fd < 0 && i < ARRAY_SIZE(directories); i++)
		if (directories[i])
			*fd = open(directories[i], O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	if (*fd < 0)
		*fd = memfd_create("offcpu", MFD_CLOEXEC);
	return *fd < 0 ? error_errno(errno, "cannot make a temporary file") : NULL;
}
