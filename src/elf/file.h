/* A target's ELF file as its readers see it. Whoever owns the file supplies the functions. */
#pragma once

#include "base/common.h"

enum file_side {
	FILE_IN_TARGET, /* the root of the process that mapped the file */
	FILE_ON_HOST,	/* follows no symlink */
	FILE_ON_HOST_WITH_LINKS,
};

/* Any thread may call the functions. */
struct file {
	const char *path;	       /* as the process saw it */
	struct debuginfod *debuginfod; /* the client that all files share */
	/* A descriptor for the caller to close, or -1 if the contents are no longer to be had. */
	int (*borrow)(struct file *file);
	/* Opens another regular file, for the caller to close, or gives -1. */
	int (*open_related)(struct file *file, enum file_side side, const char *path);
};
