/*
 * A private copy of the debug sections that names need, mapped for libdw. The target cannot
 * truncate it, it has no link for libdw to follow, and its pages can be given back at any time.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "elf/debug_file.h"

/* A pass over the units gives its pages back each time that it has gone this far. */
#define DEBUG_COPY_RELEASE_BYTES (4 * MIB)

enum debug_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_ARANGES,
	DEBUG_CU_INDEX,
	DEBUG_SECTION_COUNT,
};

/* Without ".debug_". */
const char *debug_section_name(enum debug_section section);

/* A zeroed one is empty. */
struct debug_copy {
	void *map;
	size_t bytes;
	Elf *elf;
	Dwarf *dwarf;
	struct cursor sections[DEBUG_SECTION_COUNT];
};

void debug_copy_load(struct debug_copy *copy, const struct debug_file *from);
/* Of a .dwo or .dwp file. Only its sections are of use: it has no `dwarf`. */
void debug_copy_load_split(struct debug_copy *copy, const struct debug_file *from);
/* Leaves it empty. */
void debug_copy_free(struct debug_copy *copy);
/* Replaces `dwarf`, which is the only way to free what libdw has parsed. */
void debug_copy_restart(struct debug_copy *copy);
/* Leaves the pages to the page cache. They come back when they are next read. */
void debug_copy_release_pages(const struct debug_copy *copy);
