/* The critical path, as the stretches of threads' time that it passes through. */
#pragma once

#include "base/vec.h"

struct stretch {
	uint32_t lineage;
	/* Other than 1 if it is reached through a sampled wait, which stands for many. */
	float scale;
	int64_t from_ns;
	int64_t to_ns;
};

/* What makes a lineage's spans add up to its time on the path. */
struct path_fit {
	bool on_path;
	uint32_t thread;  /* its last */
	double scale;	  /* of its estimates */
	double unsampled; /* the share of its stretches that no sample can stand for */
};

/* A zeroed one is empty. */
struct path {
	VEC(struct stretch) stretches; /* by lineage, then by time */
	uint32_t *lineages;	       /* by thread */
	struct path_fit *fits;	       /* by lineage */
	double estimate_scale;	       /* makes the estimates fill what the exact spans leave */
	uint32_t end;		       /* the thread at which it ends */
	int64_t elapsed_ns;
	bool sampled; /* it passes through sampled waits, or was cut short */
};

static inline const struct path_fit *path_fit_of(const struct path *path, uint32_t thread)
{
	return &path->fits[path->lineages[thread]];
}

static inline void path_free(struct path *path)
{
	vec_free(&path->stretches);
	free(take(path->lineages));
	free(take(path->fits));
}
