/* Reads a Java method's name, source file and lines. */
#pragma once

#include "runtimes/hotspot/vm.h"

/* Longer names are cut. */
#define METHOD_MAX_SYMBOL_BYTES 512

struct method {
	char name[2 * METHOD_MAX_SYMBOL_BYTES]; /* such as com.shop.Cart.total */
	char file[METHOD_MAX_SYMBOL_BYTES];	/* may be empty */
	uint64_t pool_cache;
	uint64_t bytecodes;
	uint32_t bytecode_count; /* 0 for a native method */
	bool has_lines;
};

/* False if the address holds no method. */
bool method_read(struct vm *vm, uint64_t address, struct method *method);
/* The line of the bytecode with this index, or 0. */
uint32_t method_line(struct vm *vm, const struct method *method, uint64_t index);
