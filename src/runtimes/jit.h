/*
 * Follows the files in which one process names its generated code, as they grow. Code comes and
 * goes, so they are read as samples arrive, on the thread that unwinds.
 */
#pragma once

#include <sys/types.h>

#include "process/file.h"

struct jit;

struct jit *jit_new(struct file_pool *pool);
void jit_free(struct jit *jit);

/* Finds where the process would put its perf map, which must be done while it lives. */
void jit_locate(struct jit *jit, pid_t tid);
bool jit_is_dump_path(const char *path);
/* Takes over the descriptor of a jitdump file that the process has mapped. */
void jit_add_dump(struct jit *jit, int fd);
/* Reads what has been added to the files. */
void jit_refresh(struct jit *jit);
/* Reads them one last time, and lets go of them: the process has exited. */
void jit_close(struct jit *jit);

/* Tells apart the functions that an address has held. 0 if none is known yet. */
uint64_t jit_version(struct jit *jit, uint64_t address, uint64_t time_ns);
/* NULL if there is none. For version 0, what has been read since. It holds until the next call. */
const char *jit_name(const struct jit *jit, uint64_t address, uint64_t version);
