/* The functions and variables that a file's .symtab and .dynsym name. A zeroed table is empty. */
#pragma once

#include "base/buffer.h"
#include "elf/debug_file.h"
#include "elf/ranges.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_VARIABLE,
	SYMBOL_STUB, /* has the name of the function that it leads to */
	/* The rest cover only their first byte. */
	SYMBOL_ENTRY,	 /* a function without a size */
	SYMBOL_LABEL,	 /* has neither size nor type */
	SYMBOL_RESOLVER, /* has the name of the function for which it picks a version */
	SYMBOL_KIND_COUNT,
};

struct symbols {
	struct ranges of[SYMBOL_KIND_COUNT]; /* each value is an offset in `names` */
	struct buffer names;
};

void symbols_load(struct symbols *symbols, const struct image *image, int fd);
/* Loads stubs alone. The other two are the file's own symbols, and those of its debug file. */
void symbols_load_stubs(struct symbols *stubs, const struct debug_file *file,
			const struct symbols *own, const struct symbols *separate);
void symbols_free(struct symbols *symbols);
uint64_t symbols_bytes(const struct symbols *symbols);

/* NULL outside every symbol of the kind. Also gives where it lies, unless `extent` is NULL. */
const char *symbols_find(const struct symbols *symbols, enum symbol_kind kind, uint64_t address,
			 struct range *extent);
/* The symbol without a size for an address in the function that begins at `start`, or NULL. */
const char *symbols_find_sizeless(const struct symbols *symbols, uint64_t start, uint64_t address);
