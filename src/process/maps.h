/* Reads the executable mappings of a process from /proc. */
#pragma once

#include "process/spaces.h"

struct maps {
	VEC(struct mapping_info) all;
	char *text; /* holds the paths */
	pid_t tid;  /* the thread that they were read through */
};

/* Finds none if the process is gone. */
void maps_read(struct maps *maps, pid_t pid);
void maps_free(struct maps *maps);
