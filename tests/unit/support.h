/* What most unit tests need. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **unused_state)

static inline void assert_ok(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

/* Seeded, so that a failure repeats. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ULL;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebULL;
	return (mixed ^ mixed >> 31) % limit;
}
