/* The executable mappings of one process: sorted, and never overlapping. Zeroed, there are none. */
#pragma once

#include "base/vec.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t bias;		 /* a run-time address less the module's own */
	struct module *module;	 /* NULL for generated code */
	struct known_file *file; /* which of the module's identical files it maps, or NULL */
	/*
	 * It took the place of a file's code, and is compared with the file this many more times.
	 */
	uint8_t comparisons_left;
};

struct mappings {
	VEC(struct mapping) all;
};

/* Replaces whatever it overlaps, since the kernel reports no unmapping. */
void mappings_add(struct mappings *mappings, const struct mapping *mapping);
/* Into an empty set. */
void mappings_copy(struct mappings *to, const struct mappings *from);
/* The first that overlaps the range, or NULL. */
const struct mapping *mappings_find_in(const struct mappings *mappings, uint64_t start,
				       uint64_t end);
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
