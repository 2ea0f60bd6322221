/*
 * What a language's runtime supplies, and what it may ask of its process. To add a runtime, fill
 * in a `struct runtime` in a file or folder of its own, and list it in runtimes.c.
 */
#pragma once

#include <sys/types.h>

#include "elf/file.h"
#include "elf/image.h"
#include "unwind/idioms.h"
#include "unwind/walk.h"

/* An ELF file as one process has mapped it. */
struct loaded_file {
	struct file *file;
	const struct image *image;
	uint64_t bias; /* a run-time address less the file's own */
};

/* The process that a runtime runs in. It, and what it has handed out, last until `leave`. */
struct runtime_host {
	pid_t tid; /* a thread that is thought to be alive */
	/* Reads the process's memory without stopping it. The bytes are untrusted. */
	bool (*read)(const struct runtime_host *host, uint64_t address, void *to, size_t bytes);
	/* Finds the first mapped file whose path contains the text. */
	bool (*find_file)(const struct runtime_host *host, const char *text,
			  struct loaded_file *found);
	/* The process's own /tmp, or -1. The host closes the descriptor. */
	int (*open_tmp)(struct runtime_host *host);
	/* Counts memory that the runtime keeps. False if the budget refuses. */
	bool (*charge)(struct runtime_host *host, uint64_t bytes);
};

/* Any function but `free` may be NULL. `state` is what detection returned. */
struct runtime {
	/* Each gives NULL if the runtime is not there. A process is tried again later. */
	void *(*detect_in_file)(struct file *file, const struct image *image, int fd);
	void *(*detect_in_process)(struct runtime_host *host);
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

	/* Which function a frame of generated code was in: a number below 2^56, or 0 if unknown. */
	uint64_t (*identify)(void *state, const struct walked_frame *frame, uint64_t time_ns);
	/* Catches up with what the runtime has published, before names are asked for. */
	void (*refresh)(void *state);
	/* NULL if there is none. Function 0 goes by the address. It holds until the next call. */
	const char *(*name)(void *state, uint64_t address, uint64_t function);
};
