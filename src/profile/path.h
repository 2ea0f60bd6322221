/* The critical path, as the stretches of threads' time that it passes through. */
#pragma once

#include "base/vec.h"

struct stretch {
	uint32_t lineage;
	float scale; /* other than 1 if it is reached through a sampled wait, which stands for many
		      */
	int64_t from_ns;
	int64_t to_ns;
};

/* A zeroed one is empty. */
struct path {
	VEC(struct stretch) stretches; /* by lineage, then by time */
	uint32_t *lineages;	       /* by thread */
	double estimate_scale;	       /* makes the estimates fill what the exact spans leave */
};

static inline void path_free(struct path *path)
{
	vec_free(&path->stretches);
	free(take(path->lineages));
}
