/*
 * The files that targets map, held open within a budget of descriptors. Targets control them, so
 * only regular files are opened, and one that has changed since it was mapped cannot be read.
 */
#pragma once

#include <pthread.h>

#include "elf/debuginfod.h"
#include "process/mapping_info.h"
#include "process/roots.h"

struct mapped_file;

struct file_pool {
	struct budget budget;
	struct roots roots;
	struct debuginfod debuginfod; /* the client that all files share */

	pthread_mutex_t lock;
	struct mapped_file *open; /* those that can be opened again, least recently used first */
	size_t open_count;
};

/* The pool must not move afterwards. */
void file_pool_init(struct file_pool *pool, size_t descriptors, uint64_t bytes);
/* Every file and root must have been released. */
void file_pool_free(struct file_pool *pool);

/* NULL unless the very file that was mapped is found. */
struct mapped_file *mapped_file_open(struct file_pool *pool, struct file_view *view,
				     const struct mapping_info *mapping);
/* A file with a copy of these bytes, or NULL. */
struct mapped_file *mapped_file_from_memory(struct file_pool *pool, const void *data, size_t bytes);
/*
 * One more reference to the file, or a private copy if it is likely to be overwritten and the
 * budget has room. Names are looked up late, when the process may be gone and the file rewritten.
 */
struct mapped_file *mapped_file_preserve(struct mapped_file *file);
void mapped_file_release(struct mapped_file *file);

/* Whether a new mapping with this file's device and inode numbers has the same contents. */
bool mapped_file_backs(struct mapped_file *file, struct file_view *view,
		       const struct mapping_info *mapping);
uint64_t mapped_file_bytes(const struct mapped_file *file);
/* What a private copy has been charged. 0 for any other file, and for NULL. */
uint64_t mapped_file_charged_bytes(const struct mapped_file *file);
/* Whether it is known to have been deleted or rewritten, so that nothing will map it again. */
bool mapped_file_is_gone(struct mapped_file *file);

/* A descriptor for the caller to close, or -1. Any thread may call this. */
int mapped_file_borrow(struct mapped_file *file);

/* As the process saw it, or NULL for a file made from memory. */
const char *mapped_file_path(const struct mapped_file *file);
/* Opens another regular file, for the caller to close, or gives -1. Any thread may call this. */
int mapped_file_open_related(const struct mapped_file *file, enum file_side side, const char *path);
