/* Inlined functions and lines from DWARF. Only the units that are asked about are read. */
#pragma once

#include "elf/debug_file.h"
#include "elf/source_name.h"
#include "symbols/spellings.h"

struct debug_info;

/* NULL if `from` has no usable DWARF. `file` is the module's. `from` need not stay open. */
struct debug_info *debug_info_load(const struct debug_file *from, struct file *file);
void debug_info_free(struct debug_info *info);

/* Appends as debug_unit_name does, or nothing if no unit holds the address. */
void debug_info_name(struct debug_info *info, uint64_t address, struct spellings *spellings,
		     struct source_names *found);
