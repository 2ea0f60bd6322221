/* The time, for pauses and deadlines. Records are timed by capture's clock instead. */
#pragma once

#include <time.h>

#include "base/common.h"

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
