/* Embeds assets at build time, and joins scripts into one. */
#pragma once

#include <stdio.h>

/* Defines `symbol` as the text of a file, whose path is relative to src/export. */
#define EMBED(symbol, file)                           \
	__asm__(".pushsection .rodata\n"              \
		".global " #symbol "\n" #symbol ":\n" \
		".incbin \"src/export/" file "\"\n"   \
		".byte 0\n"                           \
		".popsection");                       \
	extern const char symbol[]

/*
 * Writes the modules of web/assets and then `modules` as one classic script. The last module starts
 * the work. The others only define things, so their order is free.
 */
void script_write(FILE *out, const char *const *modules, size_t count);
