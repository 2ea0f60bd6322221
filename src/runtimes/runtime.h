/*
 * What a language's runtime supplies, and what it may ask of its process. To add a runtime, fill
 * in a `struct runtime` in a file or folder of its own, and list it in runtimes.c.
 */
#pragma once

#include <sys/types.h>

#include "elf/file.h"
#include "elf/image.h"
#include "elf/source_name.h"
#include "runtimes/tasks.h"
#include "unwind/idioms.h"
#include "unwind/walk.h"

/* An ELF file as one process has mapped it. */
struct loaded_file {
	struct file *file;
	const struct image *image;
	uint64_t bias; /* a run-time address less the file's own */
};

struct runtime;

/* The process that a runtime runs in. It, and what it has handed out, last until `leave`. */
struct runtime_host {
	pid_t tid; /* a thread that is thought to be alive */
	/* Reads the process's memory without stopping it. The bytes are untrusted. */
	bool (*read)(const struct runtime_host *host, uint64_t address, void *to, size_t bytes);
	/* As `read`, but first in what BPF copied when it met the frame's function. */
	bool (*read_function)(const struct runtime_host *host, const struct managed_frame *frame,
			      uint64_t address, void *to, size_t bytes);
	/* Finds the first mapped file that the runtime has claimed. */
	bool (*find_claimed)(const struct runtime_host *host, const struct runtime *runtime,
			     struct loaded_file *found);
	/* Finds the first mapped file whose path contains the text. */
	bool (*find_file)(const struct runtime_host *host, const char *text,
			  struct loaded_file *found);
	/* The process's own /tmp, or -1. The host closes the descriptor. */
	int (*open_tmp)(struct runtime_host *host);
	/* Counts memory that the runtime keeps. False if the budget refuses. */
	bool (*charge)(struct runtime_host *host, uint64_t bytes);
};

/* A frame of the native stack, or one of a runtime's own that takes its place or comes between. */
struct merged_frame {
	struct walked_frame native; /* zeroed in a frame that was inserted */
	bool is_generated;	    /* no file backs its code */
	bool is_opaque;		    /* its file is not ELF, or cannot be read */
	bool is_gap;		    /* stands for native frames that were not reached */
	bool is_claimed;	    /* its code is in a file that a runtime lives in */
	/*
	 * Set by the runtime. Which of its functions, and where in it: below 2^56, or 0 for none.
	 */
	uint64_t function;
	bool is_interpreter;	       /* the runtime's own machinery, shown only with --native */
	const struct runtime *runtime; /* that gave `function`; filled in for the runtime */
};

struct merged_stack {
	VEC(struct merged_frame) frames; /* leaf first */
	bool reached_root;
};

/* Any function but `free` may be NULL. `state` is what detection returned. */
struct runtime {
	/* Each gives NULL if the runtime is not there. A process is tried again later. */
	void *(*detect_in_file)(struct file *file, const struct image *image, int fd);
	void *(*detect_in_process)(struct runtime_host *host);
	/*
	 * Whether the runtime lives in this file; asked once for each. A process is searched as
	 * soon as it maps such a file, and otherwise only if it has generated code. By then it may
	 * have gone, or not have run yet, so detection should rest on the file.
	 */
	bool (*claims_file)(const char *path, struct file *file, const struct image *image);
	/* That file holds generated code too, with frame pointers and no tables. */
	bool links_generated_code;
	/* Fills in a zeroed description, to have BPF read the frames. Asked after detection. */
	bool (*describe)(void *state, struct managed_description *description);
	/* The same for a program that has yet to run, if its file alone tells. */
	bool (*describe_file)(const struct loaded_file *program,
			      struct managed_description *description);
	/*
	 * Reads what BPF would have, for a thread that is still waiting, if the walker needs it.
	 * The caller frees the result, which may be NULL.
	 */
	struct managed_stack *(*read_waiting)(void *state, const struct user_snapshot *snapshot);
	/* The process has exited, or has become another program. Names are still asked for. */
	void (*leave)(void *state);
	void (*free)(void *state);

	/* False, with the rule untouched, unless the place is in the runtime's code. */
	bool (*rule)(void *state, uint64_t address, bool is_caller, const struct code_window *code,
		     struct rule *rule);
	bool omits_frame_pointers; /* so that following them would skip callers */

	/* Whether a mapped file of this name, if it is not ELF, describes the runtime's code. */
	bool (*wants_file)(const char *path);
	/* Gets the first such file. The host closes the descriptor. */
	void (*use_file)(void *state, int fd);

	/*
	 * Puts the runtime's functions into a stack, by setting `function` in frames that have none
	 * yet, or by inserting frames. The leaf must not be marked as the interpreter's.
	 */
	void (*expand)(void *state, const struct user_snapshot *snapshot,
		       struct merged_stack *stack);
	/*
	 * A sentence for the notes of each period that has a stack of the process, such as that
	 * this version is unknown; or NULL. Equal sentences are shown once.
	 */
	const char *(*note)(void *state);
	/* Fills in an empty poll with the tasks as they are now. False if they cannot be read. */
	bool (*poll_tasks)(void *state, const struct task_walker *walker, struct task_poll *poll);
	/* Catches up with what the runtime has published, before names are asked for. */
	void (*refresh)(void *state);
	/*
	 * Adds the function's name, then those inlined into it, if it has any. Function 0 goes by
	 * the address. The texts hold until the next call.
	 */
	void (*name)(void *state, uint64_t address, uint64_t function, struct source_names *names);
};
