/*
 * The address spaces of the profiled processes, kept current from the kernel's records, and the
 * unwinding of user stacks in them. One thread uses all of this.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "bpf/regs.h"
#include "process/module.h"

/* An executable mapping, as PERF_RECORD_MMAP2 or /proc/PID/maps describes it. */
struct mapping_info {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	dev_t device;
	uint64_t inode;
	const char *path; /* as the process sees it, or "//anon", "[vdso]" and the like */
};

/* A thread at one moment. The bytes start at its stack pointer; unreadable pages are zeros. */
struct user_snapshot {
	uint64_t time_ns;
	const struct user_regs *regs;
	const uint8_t *stack;
	size_t stack_bytes;
};

/* A place in code. Equal places have equal names. */
struct code_place {
	struct module *module; /* NULL: outside every mapping */
	/*
	 * In a file, the address that its own symbols use. A caller's is one less than the return
	 * address, so that it lies inside the call.
	 */
	uint64_t address;
	uint64_t version; /* tells apart generated functions that used one address in turn */
};

#define CALL_CHAIN_MAX_FRAMES 4096

struct call_chain {
	VEC(struct code_place) frames; /* leaf first */
	bool reached_root;
};

struct spaces;

/* At most `descriptors` files are held open at a time. */
struct spaces *spaces_new(size_t descriptors);
void spaces_free(struct spaces *spaces);

/* Starts following a process, or corrects it, from /proc. One that is gone keeps what it had. */
void spaces_load(struct spaces *spaces, pid_t pid);
/* Starts following a new process, with a copy of its parent's mappings. */
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
/* These three ignore processes that are not followed. */
void spaces_exec(struct spaces *spaces, pid_t pid);
void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping_info *mapping);
void spaces_exit(struct spaces *spaces, pid_t pid);
/* Records were lost: each process is loaded again before its next stack is unwound. */
void spaces_distrust(struct spaces *spaces);

/* Replaces the chain's contents. Its modules stay valid until spaces_trim or spaces_free. */
void spaces_unwind(struct spaces *spaces, pid_t pid, const struct user_snapshot *snapshot,
		   struct call_chain *chain);

/* Frees the modules that no process maps any more. No namer may have requests outstanding. */
void spaces_trim(struct spaces *spaces);
