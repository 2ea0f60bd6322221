/* The linker's stubs, through which a file calls what the loader finds: the entries of its PLT. */
#pragma once

#include "elf/debug_file.h"

struct stub {
	uint64_t start;
	uint32_t bytes;
	uint64_t slot;	     /* the address of the pointer that it jumps through, or 0 */
	uint32_t relocation; /* without a slot: the one in .rela.plt that it has the loader apply */
};

struct stub_list {
	VEC(struct stub) all;
};

/* Adds the stubs in a section's code, which lies at `address`. */
void stubs_decode(struct stub_list *found, uint16_t machine, const uint8_t *code, size_t bytes,
		  uint64_t address);

/* `symbol` is NULL for a function that `resolver`, in the same file, picks as it is loaded. */
typedef void stub_visitor(void *context, const struct stub *stub, const char *symbol,
			  uint64_t resolver);
void stubs_each(const struct debug_file *file, stub_visitor *visit, void *context);
