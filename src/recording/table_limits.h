/* How much a reader keeps in memory. A few compressed bytes can describe millions of items. */
#pragma once

#include "base/error.h"

enum table {
	TABLE_THREADS,
	TABLE_OBJECTS,
	TABLE_FILES,
	TABLE_FRAMES,
	TABLE_NAMES,
	TABLE_STACKS,
	TABLE_STRINGS,
	TABLE_TEXT_BYTES,
	TABLE_COUNT,
};

struct table_sizes {
	size_t of[TABLE_COUNT];
};

/* `before` is from before the file called `name` was added, and `now` includes what it added. */
must_check struct error *table_limits_check(const struct table_sizes *before,
					    const struct table_sizes *now, const char *name);
