/* Waits in a static function, under two inlined ones. */
#include "nap.h"

#ifndef HIDDEN
#define HIDDEN hidden
#endif

static __attribute__((noinline)) void HIDDEN(long ms)
{
	outer_nap(ms); /* line: hidden */
}

int main(void)
{
	HIDDEN(100); /* line: main */
	return 0;
}
