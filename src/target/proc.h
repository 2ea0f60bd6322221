/* Facts about processes, from /proc. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct proc_task {
	pid_t pid; /* of its process */
	pid_t parent_pid;
	long threads;
	bool zombie;
	char name[64];
};

/* How a process knows itself. */
struct proc_origin {
	pid_t inner_pid; /* in its own pid namespace */
	uid_t uid;
	uint64_t started_unix_ns;
};

/* Fails unless /proc is mounted and numbers processes as this pid namespace does. */
must_check struct error *proc_check(void);
bool proc_read_task(pid_t tid, struct proc_task *task);
bool proc_read_origin(pid_t tid, struct proc_origin *origin);
/* The start of a process's arguments, each with its NUL. It reads the process's memory. */
size_t proc_read_arguments(pid_t tid, char *to, size_t bytes);
bool proc_has_capability(int capability);

/*
 * Reads a thread's memory without stopping it. Unreadable pages become zeros; the result is the
 * length up to the end of the last one that was read.
 */
size_t proc_read_memory(pid_t tid, uint64_t address, uint8_t *to, size_t bytes);

/* How far this time namespace's CLOCK_MONOTONIC is ahead of the kernel's own. */
int64_t proc_clock_offset_ns(void);
