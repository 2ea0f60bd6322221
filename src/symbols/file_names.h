/* Names the places in one ELF file, trying each source in turn. Only the namer's thread asks. */
#pragma once

#include "elf/file.h"
#include "elf/source_name.h"
#include "symbols/spellings.h"
#include "symbols/symbols.h"

/* Nothing is loaded until a place in the file is asked about. */
struct file_names {
	struct file *file; /* the owner sets these two, and zeroes the rest */
	const struct image *image;
	bool loaded;
	bool has_functions;
	struct symbols symbols;
	struct symbols debug_symbols; /* from the debug file, or else MiniDebugInfo */
	struct symbols stubs;
	struct debug_info *debug_info;
	struct go_table *go;
	struct ranges functions;
	struct spellings spellings;
};

/*
 * Appends the function that holds the address, then those inlined into it. They last until
 * file_names_free. Returns the address, or if it has no name, the start of its function where an
 * unwind table tells that.
 */
uint64_t file_names_find(struct file_names *names, uint64_t address, struct source_names *found);
/* Appends the variable that holds a futex word, if any, and returns the offset to show with it. */
uint64_t file_names_find_lock(struct file_names *names, uint64_t address,
			      struct source_names *found);
void file_names_free(struct file_names *names);
