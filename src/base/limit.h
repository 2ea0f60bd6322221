/* Limits on resources. */
#pragma once

#include <sys/resource.h>

/* Raises a resource's soft limit to the hard one, and returns the limit that then holds. */
static inline rlim_t limit_raise(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	if (setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		return limit.rlim_cur;
	return limit.rlim_max;
}
