/* Names for kernel addresses, from /proc/kallsyms. */
#pragma once

#include "base/common.h"

struct kernel_symbols;

struct kernel_name {
	const char *function; /* NULL if unknown; without suffixes such as ".isra.0" */
	const char *module;   /* NULL for the kernel proper */
	uint64_t offset;      /* of the address, from the start of the kernel's or module's text */
};

/* Never fails: where the kernel hides its addresses, every name is unknown. */
struct kernel_symbols *kernel_symbols_load(void);
void kernel_symbols_free(struct kernel_symbols *symbols);
bool kernel_symbols_hidden(const struct kernel_symbols *symbols);

/* The strings hold until the next call. */
struct kernel_name kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address);
