/* Its inlined functions' code is in several pieces, so DWARF describes it with lists of ranges. */
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

volatile int rare = 1;

INLINE void inner_nap(void)
{
	if (__builtin_expect(rare, 0))
		usleep(100000);
	rare++;
}

INLINE void outer_nap(void)
{
	inner_nap();
	rare++;
}

static __attribute__((noinline)) void hidden(void)
{
	outer_nap();
	getppid();
}

int main(void)
{
	hidden();
	return 0;
}
