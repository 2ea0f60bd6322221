/* Copies sections to a file of our own, decompressing them as a stream in constant memory. */
#pragma once

#include "elf/debug_file.h"

/*
 * Writes the contents of a section of the file `from` at `offset` in `to`, and returns their size.
 * 0 if they are damaged, over `max_bytes`, or packed more tightly than real ones are.
 */
uint64_t unpack_section(const struct sections *sections, const Elf64_Shdr *section, int from,
			int to, uint64_t offset, uint64_t max_bytes);
/* Opens MiniDebugInfo: the ELF file of symbols that .gnu_debugdata holds in xz format. */
bool unpack_mini_debug(struct debug_file *mini, const struct debug_file *from);
