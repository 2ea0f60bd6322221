/* Copies sections to a file of our own, decompressing them as a stream in constant memory. */
#pragma once

#include "elf/debug_file.h"

/* Writes the contents at `offset` and returns their size. 0 if they are damaged or too large. */
uint64_t unpack_section(const struct debug_file *from, const Elf64_Shdr *section, int to,
			uint64_t offset);
/* Opens MiniDebugInfo: the ELF file of symbols that .gnu_debugdata holds in xz format. */
bool unpack_mini_debug(struct debug_file *mini, const struct debug_file *from);
