/* Finds JavaScript's frames among the native ones, and puts its functions in their place. */
#pragma once

#include "runtimes/v8/functions.h"

/* Of what a merged frame has as its `function`, the number of the first chain. */
#define V8_FIRST_CHAIN 2

/* Zeroed but for `heap`, it is ready. */
struct v8_frames {
	struct v8_heap heap;
	struct v8_functions functions;
	/* A cache of the chain at each pc of each function. */
	struct intern sites;
	VEC(struct v8_site {
		uint64_t expires_ns;
		uint32_t chain;
	}) site_chains;
	uint64_t charged_bytes;
};

void v8_frames_free(struct v8_frames *frames);
void v8_frames_expand(struct v8_frames *frames, const struct user_snapshot *snapshot,
		      struct merged_stack *stack);
