/* The functions and variables that a file's .symtab and .dynsym name. A zeroed table is empty. */
#pragma once

#include "base/buffer.h"
#include "elf/image.h"
#include "elf/ranges.h"

struct symbols {
	struct ranges ranges;	 /* each value is an offset in `names` */
	struct ranges variables; /* likewise */
	struct buffer names;
};

void symbols_load(struct symbols *symbols, const struct image *image, int fd);
void symbols_free(struct symbols *symbols);
/* NULL outside every symbol's size. */
const char *symbols_find(const struct symbols *symbols, uint64_t address);
/* Likewise. Also gives where the variable lies. */
const char *symbols_find_variable(const struct symbols *symbols, uint64_t address,
				  struct range *extent);
