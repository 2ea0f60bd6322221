/*
 * The shape of HotSpot's frames on the stack. Compiled methods keep no frame pointer, but the
 * virtual machine records the size of each one's frame.
 */
#pragma once

#include "runtimes/hotspot/blobs.h"

struct interpreted_frame {
	uint64_t method;
	uint64_t pool_cache;
	uint64_t saved_bytecode; /* where the method last made a call */
	uint64_t bytecode;	 /* where it is, if that is known */
};

struct rule frame_rule(const struct blob *blob, uint64_t address, bool is_caller,
		       const struct code_window *code);
/* Each is false if the copy of the stack lacks what it reads. */
bool frame_word(const struct user_snapshot *snapshot, uint64_t address, uint64_t *word);
bool frame_read_interpreted(const struct user_snapshot *snapshot, const struct walked_frame *frame,
			    struct interpreted_frame *found);
/*
 * Moves up from a frame that has made a call. False at the end of the copy or of the Java frames.
 */
bool frame_step(const struct user_snapshot *snapshot, bool is_interpreted, int32_t frame_bytes,
		struct walked_frame *frame);
