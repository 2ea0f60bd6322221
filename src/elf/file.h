/* A target's ELF file as its readers see it. Whoever owns the file supplies the functions. */
#pragma once

#include "base/common.h"

enum file_side {
	FILE_IN_TARGET, /* the root of the process that mapped the file */
	FILE_ON_HOST,	/* follows no symlink */
	FILE_ON_HOST_WITH_LINKS,
};

/* The less something is needed, the sooner the budget refuses it. */
enum file_need {
	NEED_STACKS_OR_NAMES,
	NEED_DETAIL, /* inlined functions and lines */
	NEED_PRECAUTION,
};

/* Any thread may call the functions. */
struct file {
	const char *path;	       /* as the process saw it */
	struct debuginfod *debuginfod; /* the client that all files share */
	/* A descriptor for the caller to close, or -1 if the contents are no longer to be had. */
	int (*borrow)(struct file *file);
	/* Opens another regular file, for the caller to close, or gives -1. */
	int (*open_related)(struct file *file, enum file_side side, const char *path);
	/*
	 * Counts memory or temporary disk that is kept for as long as the file. If the budget
	 * refuses, the caller must free what it asked about.
	 */
	bool (*charge)(struct file *file, uint64_t bytes, enum file_need need);
};
