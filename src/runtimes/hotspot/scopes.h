/* Which methods a place in compiled code is in, from what the compiler noted for deoptimising. */
#pragma once

#include "runtimes/hotspot/blobs.h"

#define SCOPES_MAX 64
#define SCOPE_NO_INDEX UINT32_MAX

/* The compiled method, then those inlined into it. */
struct scopes {
	size_t count;
	struct scope {
		uint64_t method;
		uint32_t index; /* of the bytecode */
	} all[SCOPES_MAX];
};

/* False if this code could not have been there: every call that it makes is noted. */
bool scopes_read(struct vm *vm, const struct blob *blob, uint64_t pc, bool is_caller,
		 struct scopes *scopes);
/*
 * A frame that awaits deoptimisation returns to a handler. If the pc is one, this gives how far
 * above the stack pointer the frame keeps its real pc, and else -1.
 */
int32_t scopes_saved_pc_offset(struct vm *vm, const struct blob *blob, uint64_t pc);
