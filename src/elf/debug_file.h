/*
 * Finds the separate file that holds a module's symbols and debug information. Each place is tried
 * inside the target's root, then on the host, and a file counts only if its build ID or CRC match.
 */
#pragma once

#include "elf/file.h"
#include "elf/image.h"

/* An open ELF file with its headers. The functions that fill one leave it closed if they fail. */
struct debug_file {
	int fd; /* -1 while closed */
	char *path;
	struct image image;
	struct sections sections;
};

#define DEBUG_FILE_CLOSED ((struct debug_file){ .fd = -1 })

/* Takes over the descriptor, which may be -1. */
bool debug_file_adopt(struct debug_file *debug, int fd, const char *path);
void debug_file_close(struct debug_file *debug);

/*
 * By build ID, then by .gnu_debuglink. It never uses the network, and any thread may call it.
 * Candidates without a build ID are checksummed, up to `max_summed_bytes` of them in all.
 */
bool debug_file_find_local(struct debug_file *debug, struct file *file, uint64_t max_summed_bytes);

/* The rest may wait for debuginfod, so they are for the namer's thread alone. */
bool debug_file_fetch(struct debug_file *debug, struct file *file, const char *build_id);
/* The file that dwz moved the shared part of `debug` into. */
bool debug_file_find_alternate(struct debug_file *alternate, struct file *file,
			       const struct debug_file *debug);
