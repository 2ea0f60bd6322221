#include "process/foresee.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"
#include "runtimes/runtimes.h"

/* These three are the kernel's. */
#define MAX_INTERPRETERS 5
#define SCRIPT_LINE_BYTES 256
#define MINOR_BITS 20

struct program_file {
	struct file file;
	int fd;
};

static int borrow(struct file *file)
{
	return fcntl(((struct program_file *)file)->fd, F_DUPFD_CLOEXEC, 0);
}

static int open_executable(const char *path)
{
	autoclose int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return -1;
	return io_reopen(handle);
}

static int open_command(const char *name)
{
	autofree char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	int fd = -1;

	if (strchr(name, '/'))
		return open_executable(name);
	for (char *rest = folders; rest && fd < 0;) {
		const char *folder = strsep(&rest, ":");
		autofree char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		fd = open_executable(path);
	}
	return fd;
}

/* The command that a `#!` line names, within `line`; or NULL. */
static const char *read_interpreter(int fd, char line[SCRIPT_LINE_BYTES])
{
	ssize_t bytes = pread(fd, line, SCRIPT_LINE_BYTES - 1, 0);
	char *word, *rest;

	if (bytes < 2 || line[0] != '#' || line[1] != '!')
		return NULL;
	line[bytes] = 0;
	line[strcspn(line, "\n")] = 0;
	word = strtok_r(line + 2, " \t", &rest);
	if (!word || strcmp(basename(word), "env") != 0)
		return word;
	do
		word = strtok_r(NULL, " \t", &rest);
	while (word && (*word == '-' || strchr(word, '=')));
	return word;
}

/* As task_program in BPF, where the file system tells what its inode holds. */
static uint32_t program_number(int fd)
{
	long generation = 0;
	struct stat status;

	if (fstat(fd, &status))
		return 0;
	ioctl(fd, FS_IOC_GETVERSION, &generation);

	uint64_t device = (uint64_t)major(status.st_dev) << MINOR_BITS | minor(status.st_dev);

	return (uint32_t)managed_mix(managed_mix(0, status.st_ino),
				     device << 32 | (uint32_t)generation) |
	       1;
}

void foresee_command(const char *name, description_handler *handler, void *context)
{
	autoclose int fd = open_command(name);
	struct managed_description description;
	char line[SCRIPT_LINE_BYTES];
	struct image image;

	for (int i = 0; i < MAX_INTERPRETERS && fd >= 0; i++) {
		const char *interpreter = read_interpreter(fd, line);

		if (!interpreter)
			break;
		cleanup_close(&fd);
		fd = open_command(interpreter);
	}
	if (fd < 0 || !image_read(&image, fd))
		return;

	struct program_file program = { { .path = name, .borrow = borrow }, fd };

	if (runtimes_describe_file(&(struct loaded_file){ &program.file, &image, 0 }, &description))
		handler(context, program_number(fd), &description);
	image_free(&image);
}
