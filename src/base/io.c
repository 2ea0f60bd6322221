#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"

#define KERNEL_TEXT_MAX_BYTES (256 * MIB)

/* Without O_NONBLOCK, a lease on the file would hold up the open. */
int io_reopen(int handle)
{
	autofree char *link = xasprintf("/proc/self/fd/%d", handle);

	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* /var/tmp is more often on a disk than /tmp is. */
int io_open_scratch(void)
{
	const char *const directories[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(directories); i++)
		if (directories[i])
			fd = open(directories[i], O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	return fd >= 0 ? fd : memfd_create("offcpu", MFD_CLOEXEC);
}

bool io_write_at(int fd, const void *data, size_t bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done,
							  bytes - done, (off_t)(offset + done)));

		if (wrote < 0)
			return false;
		done += (size_t)wrote;
	}
	return true;
}

bool io_read_at(int fd, void *data, size_t bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done)));

		if (!got)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

char *io_read_rest(int fd, size_t max_bytes, size_t *bytes)
{
	autovec struct buffer text = { 0 };
	ssize_t got;

	do {
		vec_reserve(&text, text.count + 4 * KIB);
		got = TEMP_FAILURE_RETRY(
			read(fd, text.items + text.count, text.capacity - text.count));
		if (got < 0)
			return NULL;
		text.count += (size_t)got;
		if (text.count > max_bytes) {
			errno = EFBIG;
			return NULL;
		}
	} while (got);
	text.items[text.count] = 0;
	if (bytes)
		*bytes = text.count;
	return (char *)take(text.items);
}

char *io_read_kernel_text(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *path = xvasprintf(format, args);
	va_end(args);

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : io_read_rest(fd, KERNEL_TEXT_MAX_BYTES, NULL);
}

long long io_read_kernel_number(const char *path, long long otherwise)
{
	autofree char *text = io_read_kernel_text("%s", path);

	return text && *text ? strtoll(text, NULL, 0) : otherwise;
}
