/*
 * The files that targets map, held open within a budget of descriptors. Targets control them, so
 * only regular files are opened, and one that has changed since it was mapped cannot be read.
 */
#pragma once

#include "elf/file.h"
#include "process/mapping_info.h"

struct file_pool;
struct mapped_file;
/* A root directory or a /tmp, shared by the processes that have it. NULL is an unknown one. */
struct root;

/* Where to look for a process's files. */
struct file_view {
	pid_t tid; /* a thread that is thought to be alive */
	struct root *root;
};

struct file_pool *file_pool_new(size_t descriptors);
/* Every file and root must have been released. */
void file_pool_free(struct file_pool *pool);

/* The client that all files share. */
struct debuginfod *file_pool_debuginfod(struct file_pool *pool);

/* Counts a descriptor that cannot be opened again later, unless that leaves too few for files. */
bool file_pool_pin(struct file_pool *pool);
void file_pool_unpin(struct file_pool *pool);

/* The thread's own /tmp, which stays readable after its mount namespace has gone, or NULL. */
struct root *root_open_tmp(struct file_pool *pool, pid_t tid);
int root_descriptor(const struct root *root);
void root_release(struct file_pool *pool, struct root *root);

/* Points the view at its thread's present root, if that can still be had. */
void file_view_refresh(struct file_pool *pool, struct file_view *view);
struct file_view file_view_copy(const struct file_view *view);
void file_view_release(struct file_pool *pool, struct file_view *view);

/* NULL unless the very file that was mapped is found. */
struct mapped_file *mapped_file_open(struct file_pool *pool, struct file_view *view,
		       const struct mapping_info *mapping);
/* A file with a copy of these bytes, or NULL. */
struct mapped_file *mapped_file_from_memory(struct file_pool *pool, const void *data, size_t bytes);
struct mapped_file *mapped_file_share(struct mapped_file *file);
void mapped_file_release(struct mapped_file *file);

/* Whether a new mapping with this file's device and inode numbers has the same contents. */
bool mapped_file_backs(struct mapped_file *file, struct file_view *view, const struct mapping_info *mapping);
uint64_t mapped_file_bytes(const struct mapped_file *file);

/* A descriptor for the caller to close, or -1. Any thread may call this. */
int mapped_file_borrow(struct mapped_file *file);

/* As the process saw it, or NULL for a file made from memory. */
const char *mapped_file_path(const struct mapped_file *file);
/* Opens another regular file, for the caller to close, or gives -1. Any thread may call this. */
int mapped_file_open_related(const struct mapped_file *file, enum file_side side, const char *path);
