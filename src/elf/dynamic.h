/* Finds the dynamic symbols as the loader does, for a file that has no section headers. */
#pragma once

#include "elf/image.h"

/* Describes the symbols and their strings as sections would. */
bool dynamic_find_symbols(const struct image *image, int fd, Elf64_Shdr *symbols,
			  Elf64_Shdr *strings);
