#include "target/proc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"

#define PAGE_BYTES 4096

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
	task->threads = strtol(field(status, "Threads"), NULL, 10);
	task->zombie = *field(status, "State") == 'Z';
	snprintf(task->name, sizeof(task->name), "%.*s", (int)strlen(name) - 1, name);
	return true;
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
