/* Builds the headers of a small ELF file, so that libdw sees only the chosen sections. */
#pragma once

#include <elfutils/libdw.h>

#include "base/common.h"

#define EXCERPT_MAX_SECTIONS 12
/* Zeros after a section end a string or a number that a damaged one leaves open. */
#define EXCERPT_GAP_BYTES 32

/* The start of the file. The caller puts the sections' contents after it. */
struct excerpt {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2 + EXCERPT_MAX_SECTIONS]; /* after the null one and the names */
	char names[24 * EXCERPT_MAX_SECTIONS];
};

void excerpt_start(struct excerpt *excerpt, uint16_t machine);
/* Describes contents at `offset` in the file. Returns the offset for the next, past a gap. */
uint64_t excerpt_add(struct excerpt *excerpt, const char *name, uint64_t offset, uint64_t bytes);
/* Opens the whole file, which must be writable and outlive the result. NULL on failure. */
Elf *excerpt_open(void *file, size_t bytes);
