#include "recording/table_limits.h"

/* Merged files may hold this many times what one may. Ids still fit in 32 bits. */
#define MERGED_FACTOR 8

/* Each keeps one file's table under 1 GiB. */
static const struct {
	const char *items;
	size_t most;
} limits[TABLE_COUNT] = {
	[TABLE_THREADS] = { "threads", 4000000 },
	[TABLE_OBJECTS] = { "objects", 4000000 },
	[TABLE_FILES] = { "code files", 4000000 },
	[TABLE_FRAMES] = { "frames", 16000000 },
	[TABLE_NAMES] = { "names of frames", 32000000 },
	[TABLE_STACKS] = { "stacks", 64000000 },
	[TABLE_STRINGS] = { "strings", 16000000 },
	[TABLE_TEXT_BYTES] = { "bytes of text", 500000000 },
};

struct error *table_limits_check(const struct table_sizes *before, const struct table_sizes *now,
				 const char *name)
{
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		size_t most = limits[table].most;

		if (now->of[table] - before->of[table] > most)
			return error_hint(
				error_new("%s is over the limit of %zu %s in one recording", name,
					  most, limits[table].items),
				"Record for less time, or in periods with --every.");
		if (now->of[table] > MERGED_FACTOR * most)
			return error_hint(error_new("%s takes the merge over the limit of %zu %s",
						    name, MERGED_FACTOR * most,
						    limits[table].items),
					  "Merge fewer files.");
	}
	return NULL;
}
