/*
 * Split DWARF leaves a skeleton of each unit in the program, and the rest in a .dwo file or a .dwp
 * package. libdw would look for those on the host, by any path that the target names. So they are
 * found and copied here, and libdw is shown one unit's pieces as if they were a file.
 */
#pragma once

#include "elf/debug_copy.h"
#include "elf/excerpt.h"

/* What the split units of one file share. Zeroed but for `file` at first. */
struct split_source {
	struct file *file;
	struct debug_copy package;
	bool has_sought_package;
	size_t loose_files;
};

struct split_unit {
	struct debug_copy loose; /* the .dwo file; empty for a unit of the package */
	struct {
		struct excerpt front;
		uint64_t placeholder;
	} headers;
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_Die root;
	Dwarf_Addr base; /* of its lists of ranges */
	struct cursor range_lists;
};

bool split_unit_is_skeleton(Dwarf_Die *root);
/* NULL unless a unit with the skeleton's id is found. `main` and `source` must outlive it. */
struct split_unit *split_unit_open(struct split_source *source, const struct debug_copy *main,
				   Dwarf_Die *skeleton);
void split_unit_free(struct split_unit *unit);

/* As dwarf_ranges, for an entry of the unit. With NULL, for one of a unit that is not split. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t next,
			    Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
