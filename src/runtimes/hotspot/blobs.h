/* Finds what is at an address in HotSpot's code cache. */
#pragma once

#include "runtimes/hotspot/vm.h"

enum blob_kind {
	BLOB_STUB,
	BLOB_INTERPRETER,
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_CONTINUATION, /* the stubs that bring a virtual thread's frames back from the heap */
};

/* A method, a stub, or a buffer of stubs such as the interpreter. */
struct blob {
	enum blob_kind kind;
	char name[48];
	uint64_t address;
	uint64_t code;
	uint64_t body;	     /* where the prologue ends, or 0 */
	int32_t frame_bytes; /* with the return address; 0 if it has no fixed frame */
	uint32_t compile_id; /* of a method: no later one at its address has the same */
};

bool blob_find(struct vm *vm, uint64_t address, struct blob *blob);
