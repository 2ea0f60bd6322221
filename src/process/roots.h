/* Directories of targets, held open so that their files can be found after they have exited. */
#pragma once

#include <sys/types.h>

#include "process/budget.h"

/* A root directory or a /tmp, shared by the processes that have it. NULL is an unknown one. */
struct root;

struct roots {
	struct budget *budget;
	struct root *all;
};

/* Where to look for a process's files. */
struct file_view {
	pid_t tid; /* a thread that is thought to be alive */
	struct root *root;
};

/* The thread's own /tmp, which stays readable after its mount namespace has gone, or NULL. */
struct root *root_open_tmp(struct roots *roots, pid_t tid);
int root_descriptor(const struct root *root);
/* An O_PATH descriptor of a path inside the root, or -1. */
int root_locate(const struct root *root, const char *path);
void root_release(struct roots *roots, struct root *root);

/* Points the view at its thread's present root, if that can still be had. */
void file_view_refresh(struct roots *roots, struct file_view *view);
struct file_view file_view_copy(const struct file_view *view);
void file_view_release(struct roots *roots, struct file_view *view);
