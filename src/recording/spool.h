/* Where a recording's bytes are. */
#pragma once

#include <fcntl.h>

#include "base/alloc.h"

/*
 * When the file refuses a chunk, that chunk and those after it go to `rest`, in memory, so that
 * this run's other outputs are still whole. Both are descriptors, or -1.
 */
struct spool {
	int file;
	int rest;
};

#define SPOOL_NONE ((struct spool){ -1, -1 })

/* Another handle on the same bytes, to be closed on its own. */
static inline struct spool spool_share(struct spool spool)
{
	return (struct spool){ fcntl(spool.file, F_DUPFD_CLOEXEC, 0),
			       fcntl(spool.rest, F_DUPFD_CLOEXEC, 0) };
}

static inline void spool_close(struct spool *spool)
{
	cleanup_close(&spool->file);
	cleanup_close(&spool->rest);
}
