/*
 * The address spaces of the profiled processes, kept current from the kernel's records, and the
 * unwinding of user stacks in them. One thread uses all of this.
 */
#pragma once

#include <sys/types.h>

#include "base/intern.h"
#include "process/mapping_info.h"
#include "process/module.h"
#include "unwind/walk.h"

struct call_chain {
	VEC(struct code_place) frames; /* leaf first */
	bool reached_root;
	bool too_deep;	  /* if not: the walk ended for want of stack, and not of rules */
	const char *note; /* from one of the process's runtimes, or NULL */
};

struct spaces;

/* At most `descriptors` files are held open at a time. */
struct spaces *spaces_new(size_t descriptors);
void spaces_free(struct spaces *spaces);

/*
 * Gets the description of a program's managed frames, once for each process that runs it. One that
 * it refuses is offered again, about once a second while the process has stacks.
 */
typedef bool description_handler(void *context, uint32_t program,
				 const struct managed_description *description);
void spaces_on_description(struct spaces *spaces, description_handler *handler, void *context);
/* Adds the number of each program that a process runs. */
void spaces_list_programs(struct spaces *spaces, struct intern *programs);

/* Starts following a process, or corrects it, from /proc. One that is gone keeps what it had. */
void spaces_load(struct spaces *spaces, pid_t pid);
/* Starts following a new process, with a copy of its parent's mappings. */
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
/* These four ignore processes that are not followed. */
void spaces_exec(struct spaces *spaces, pid_t pid);
void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping_info *mapping);
void spaces_exit(struct spaces *spaces, pid_t pid);
/* `program` is BPF's number for the process's executable. */
void spaces_set_program(struct spaces *spaces, pid_t pid, uint32_t program);
/* Keeps a series of struct managed_piece for the stacks that follow. */
void spaces_add_pieces(struct spaces *spaces, pid_t pid, const void *series, size_t bytes);
/* Records were lost: processes are loaded again as their stacks come, a few at a time. */
void spaces_distrust(struct spaces *spaces);
/* Stops following every process. Each is loaded afresh for its next stack. */
void spaces_forget(struct spaces *spaces);

/* Replaces the chain's contents. Its modules last until the next call here, unless held. */
void spaces_unwind(struct spaces *spaces, pid_t pid, const struct user_snapshot *snapshot,
		   struct call_chain *chain);

/* Polls every process whose runtime has tasks. */
void spaces_poll_tasks(struct spaces *spaces);

typedef void poll_visitor(void *context, pid_t pid, const struct task_poll *poll);

/* Visits each process's latest poll, if that found any tasks. */
void spaces_each_poll(struct spaces *spaces, poll_visitor *visit, void *context);
/* Has no module unless the address is in the code of a file. */
struct code_place spaces_find_code(struct spaces *spaces, pid_t pid, uint64_t address);

/* Has no module unless the address is among the variables of a file that the process runs. */
struct code_place spaces_find_data(struct spaces *spaces, pid_t pid, uint64_t address);

/* Lets go of the modules that are no longer needed. Call it about once a second. */
void spaces_trim(struct spaces *spaces);
/* Gives back what only the stacks of earlier periods needed. */
void spaces_end_period(struct spaces *spaces);
