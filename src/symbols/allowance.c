#include "symbols/allowance.h"

#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void allowance_resume(struct allowance *allowance)
{
	allowance->cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
	allowance->tick_ns = read_clock(CLOCK_MONOTONIC_COARSE);
}

void allowance_pause(struct allowance *allowance)
{
	uint64_t before_ns = allowance->cpu_ns;

	allowance_resume(allowance);
	allowance->left_ns -= (int64_t)(allowance->cpu_ns - before_ns);
}

/* The thread's clock takes a system call, so it is read only when the coarse one has moved. */
bool allowance_remains(struct allowance *allowance)
{
	if (read_clock(CLOCK_MONOTONIC_COARSE) != allowance->tick_ns)
		allowance_pause(allowance);
	return allowance->left_ns > 0;
}
