/* Every target's account at one instant. */
#pragma once

#include "base/buffer.h"
#include "capture/message.h"

struct cut_thread {
	const struct status_record *status;
	const struct object_record *object; /* of its open wait, or NULL */
	const struct stacks_record *stacks; /* of its open wait, without user bytes; or NULL */
};

struct cut {
	uint64_t time_ns;
	VEC(struct cut_thread) threads;
	struct buffer reports; /* what the above point into */
};

/* Fills `threads` from `reports`. */
void cut_index(struct cut *cut);
void cut_free(struct cut *cut);
