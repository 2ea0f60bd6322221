/* The memory that BPF copied from processes to name their functions. A zeroed store is empty. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "bpf/managed.h"

struct copies {
	struct intern functions;
	VEC(struct piece_run {
		size_t start;
		size_t end;
	}) runs; /* each function's part of `bytes` */
	struct buffer bytes;
	struct copies *older; /* what came before the last copies_age, or NULL */
};

/* Takes a series of struct managed_piece. A full store starts afresh. */
void copies_add(struct copies *copies, pid_t pid, const void *series, size_t bytes);
/* False unless one piece of the frame's function holds the whole range. */
bool copies_read(const struct copies *copies, pid_t pid, const struct managed_frame *frame,
		 uint64_t address, void *to, size_t bytes);
/* Forgets what came before the call before this one. */
void copies_age(struct copies *copies);
void copies_free(struct copies *copies);
