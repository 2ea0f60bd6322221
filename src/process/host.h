/* One live process as its runtimes see it: its memory, its mapped files and its /tmp. */
#pragma once

#include "process/copies.h"
#include "process/mappings.h"
#include "process/module.h"

struct host {
	struct runtime_host interface;
	pid_t pid;
	struct file_pool *pool;
	const struct copies *copies;
	const struct mappings *mappings;
	struct module *generated; /* NULL until the process has such code, or a runtime */
	struct root *tmp;
	int published; /* the file in which a runtime describes its code, or -1 */
};

void host_init(struct host *host, pid_t pid, struct file_pool *pool, const struct copies *copies,
	       const struct mappings *mappings);
/* Takes over the descriptor, which may be -1. False unless it has become `published`. */
bool host_keep_published(struct host *host, int fd);
/* Closes what the runtimes were given. The host can then serve the process's next program. */
void host_close(struct host *host);
