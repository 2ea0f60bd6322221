/* What a place in code is called in its source. */
#pragma once

#include "base/vec.h"

struct source_name {
	const char *function; /* raw bytes from the target: not yet cleaned */
	const char *file;     /* NULL if unknown */
	uint32_t line;
};

struct source_names {
	VEC(struct source_name) all;
};
