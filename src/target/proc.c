#include "target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"

#define PAGE_BYTES 4096
/* Files are stamped by a clock that lags by up to a tick. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

/* What follows "name:" in a status file, or "". */
static const char *field(const char *status, const char *name)
{
	autofree char *label = xasprintf("\n%s:\t", name);
	const char *found = status ? strstr(status, label) : NULL;

	return found ? found + strlen(label) : "";
}

struct error *proc_check(void)
{
	autofree char *status = io_read_kernel_text("/proc/self/status");
	char *rest;

	/* NSpid has a number for each namespace from that of /proc down to ours. */
	strtol(field(status, "NSpid"), &rest, 10);
	if (strtol(field(status, "Pid"), NULL, 10) == getpid() && *rest != '\t')
		return NULL;
	return error_hint(error_new("/proc is missing, or belongs to another pid namespace"),
			  "Mount it: mount -t proc proc /proc, or unshare --mount-proc.");
}

bool proc_read_task(pid_t tid, struct proc_task *task)
{
	autofree char *status = io_read_kernel_text("/proc/%d/status", tid);
	autofree char *name = io_read_kernel_text("/proc/%d/comm", tid);

	if (!status || !name || !*name)
		return false;
	task->pid = (pid_t)strtol(field(status, "Tgid"), NULL, 10);
	task->parent_pid = (pid_t)strtol(field(status, "PPid"), NULL, 10);
	task->threads = strtol(field(status, "Threads"), NULL, 10);
	task->zombie = *field(status, "State") == 'Z';
	snprintf(task->name, sizeof(task->name), "%.*s", (int)strlen(name) - 1, name);
	return true;
}

/* The start time is the 22nd field. The second, the name, may hold spaces and brackets. */
static uint64_t started_unix_ns(const char *stat)
{
	const char *at = strrchr(stat, ')');
	struct timespec unix_now, boot_now;

	for (int field_number = 2; at && field_number < 22; field_number++)
		at = strchr(at + 1, ' ');
	if (!at)
		return 0;
	clock_gettime(CLOCK_REALTIME, &unix_now);
	clock_gettime(CLOCK_BOOTTIME, &boot_now);
	return (unix_now.tv_sec - boot_now.tv_sec) * NS_PER_S + unix_now.tv_nsec -
	       boot_now.tv_nsec + strtoull(at, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK)) -
	       CLOCK_SLACK_NS;
}

bool proc_read_origin(pid_t tid, struct proc_origin *origin)
{
	autofree char *status = io_read_kernel_text("/proc/%d/status", tid);
	autofree char *stat =
		io_read_kernel_text("/proc/%ld/stat", strtol(field(status, "Tgid"), NULL, 10));
	char *rest;

	if (!stat)
		return false;
	for (origin->inner_pid = (pid_t)strtol(field(status, "NStgid"), &rest, 10); *rest == '\t';)
		origin->inner_pid = (pid_t)strtol(rest, &rest, 10);
	/* The second is the effective one. */
	strtoul(field(status, "Uid"), &rest, 10);
	origin->uid = (uid_t)strtoul(rest, NULL, 10);
	origin->started_unix_ns = started_unix_ns(stat);
	return true;
}

size_t proc_read_arguments(pid_t tid, char *to, size_t bytes)
{
	autofree char *path = xasprintf("/proc/%d/cmdline", tid);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, to, bytes);

	return (size_t)MAX(got, 0);
}

bool proc_has_capability(int capability)
{
	autofree char *status = io_read_kernel_text("/proc/self/status");

	return strtoull(field(status, "CapEff"), NULL, 16) >> capability & 1;
}

size_t proc_read_memory(pid_t tid, uint64_t address, uint8_t *to, size_t bytes)
{
	size_t readable = 0;

	for (size_t done = 0; done < bytes;) {
		struct iovec local = { to + done, bytes - done };
		struct iovec remote = { (void *)(uintptr_t)(address + done), bytes - done };
		ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

		if (got > 0) {
			readable = done += (size_t)got;
		} else if (errno == EFAULT) {
			size_t gap = MIN(PAGE_BYTES - (address + done) % PAGE_BYTES, bytes - done);

			memset(to + done, 0, gap);
			done += gap;
		} else {
			break;
		}
	}
	return readable;
}

int64_t proc_clock_offset_ns(void)
{
	autofree char *offsets = io_read_kernel_text("/proc/self/timens_offsets");
	char *at = offsets ? strstr(offsets, "monotonic") : NULL;

	if (!at)
		return 0;

	int64_t seconds = strtoll(at + strlen("monotonic"), &at, 10);

	return seconds * (int64_t)NS_PER_S + strtoll(at, NULL, 10);
}
