/* Inlined into more than one program, which gives dwz something to share. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline)) void inner_nap(long ms)
{
	struct timespec length = { .tv_nsec = ms * 1000000 };

	nanosleep(&length, NULL); /* line: inner_nap */
}

static inline __attribute__((always_inline)) void outer_nap(long ms)
{
	inner_nap(ms); /* line: outer_nap */
}
