/* An executable mapping, as PERF_RECORD_MMAP2 or /proc/PID/maps describes it. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct mapping_info {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	dev_t device;
	uint64_t inode;
	const char *path; /* as the process sees it, or "//anon", "[vdso]" and the like */
};
