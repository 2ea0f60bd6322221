/*
 * A FUSE server, for guests only. It mounts ./mount, where every name is the file ./served. After
 * SIGUSR1 it takes requests and answers none, so that even SIGKILL cannot free those who asked.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

#define FILE_NODE 2
#define MAX_BYTES (1 << 20)

static volatile sig_atomic_t silent;
static int device, served;

static void fall_silent(int number)
{
	silent = number;
}

static void answer(const struct fuse_in_header *request, int error, void *body, size_t bytes)
{
	struct fuse_out_header head = { sizeof(head) + bytes, -error, request->unique };

	MUST(writev(device, (struct iovec[]){ { &head, sizeof(head) }, { body, bytes } }, 2) > 0 ||
	     errno == ENOENT);
}

#define ANSWER(request, type, ...) answer(request, 0, &(type){ __VA_ARGS__ }, sizeof(type))

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(served, 0, SEEK_END),
				   .mode = (node == FILE_NODE ? S_IFREG : S_IFDIR) | 0755,
				   .nlink = 1 };
}

static void handle(const struct fuse_in_header *request)
{
	static char data[MAX_BYTES];
	const struct fuse_read_in *range = (const void *)(request + 1);

	switch (request->opcode) {
	case FUSE_INIT:
		ANSWER(request, struct fuse_init_out, .major = FUSE_KERNEL_VERSION,
		       .minor = FUSE_KERNEL_MINOR_VERSION);
		break;
	case FUSE_LOOKUP:
		ANSWER(request, struct fuse_entry_out, .nodeid = FILE_NODE,
		       .attr = attributes(FILE_NODE));
		break;
	case FUSE_GETATTR:
		ANSWER(request, struct fuse_attr_out, .attr = attributes(request->nodeid));
		break;
	case FUSE_OPEN:
		ANSWER(request, struct fuse_open_out, .open_flags = FOPEN_KEEP_CACHE);
		break;
	case FUSE_READ:
		answer(request, 0, data, pread(served, data, range->size, (off_t)range->offset));
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
		break;
	default:
		answer(request, ENOSYS, NULL, 0);
	}
}

static void serve(__attribute__((unused)) long number)
{
	static struct fuse_in_header request[MAX_BYTES / sizeof(struct fuse_in_header)];
	char options[80];

	MUST((device = open("/dev/fuse", O_RDWR)) >= 0);
	MUST((served = open("served", O_RDONLY)) >= 0);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	signal(SIGUSR1, fall_silent);
	MUST(mount("workload", "mount", "fuse", 0, options) == 0);
	while (read(device, request, sizeof(request)) > 0) {
		if (silent)
			report("unanswered", 1);
		else
			handle(request);
	}
}

const struct scenario scenarios[] = {
	{ "serve", serve },
	{ 0 },
};
