/* Looks up the symbols that a file exports, which stripping leaves in place. */
#pragma once

#include "elf/image.h"

/* A zeroed table is empty. */
struct exports {
	Elf64_Sym *symbols;
	size_t count;
	char *names;
	size_t names_bytes;
};

bool exports_read(struct exports *exports, const struct image *image, int fd);
void exports_free(struct exports *exports);
/* NULL unless the file defines it. */
const Elf64_Sym *exports_symbol(const struct exports *exports, const char *name);
/* The address that the file itself gives the symbol, or 0 unless it defines it. */
uint64_t exports_find(const struct exports *exports, const char *name);
