/*
 * One compilation unit's functions and lines, in a form that outlives libdw's own. Each function
 * here stops early once its allowance is spent, and its result must then be dropped.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/ranges.h"
#include "elf/source_name.h"
#include "symbols/allowance.h"
#include "symbols/spellings.h"
#include "symbols/split_unit.h"

struct debug_unit {
	struct split_unit *split; /* where its entries are, if not beside its lines */
	struct ranges functions;  /* each value is the offset of an entry in .debug_info */
	VEC(struct line_row {
		uint64_t address;
		uint32_t line; /* 0 where no line applies */
		uint32_t file;
	}) rows;
	VEC(const char *) files;
	uint64_t discarded_end; /* below it, rows may describe code that the linker left out */
};

/* Adds the ranges of an entry's code. Returns the size of what the linker discarded of it. */
uint64_t debug_unit_add_ranges(struct ranges *ranges, const struct split_unit *split,
			       Dwarf_Die *entry, uint32_t value, struct allowance *allowance);

/* Takes over `split`, which is NULL unless `root` is its skeleton. */
struct debug_unit *debug_unit_load(Dwarf_Die *root, struct split_unit *split, bool with_lines,
				   struct spellings *spellings, struct allowance *allowance);
void debug_unit_free(struct debug_unit *unit);

/* Appends the containing function, whose name may be NULL, then those inlined into it. */
void debug_unit_name(const struct debug_unit *unit, Dwarf *dwarf, uint64_t address,
		     struct spellings *spellings, struct allowance *allowance,
		     struct source_names *found);
