/* Reads the executable mappings of a process from /proc. */
#pragma once

#include "base/vec.h"
#include "process/mapping_info.h"

struct proc_maps {
	VEC(struct mapping_info) all;
	VEC(struct mapping_info) files; /* all that a file backs, code or not */
	char *text;			/* holds the paths */
	pid_t tid;			/* the thread that they were read through */
};

/* Finds none if the process is gone. */
void proc_maps_read(struct proc_maps *maps, pid_t pid);
void proc_maps_free(struct proc_maps *maps);
