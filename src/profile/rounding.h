/* Turns weights into whole numbers. */
#pragma once

#include "base/common.h"

/* Keeps absurd weights in a damaged recording from overflowing an integer. */
#define ROUNDING_MAX 4e18

static inline uint64_t round_weight(double value)
{
	return value > 0 ? (uint64_t)(MIN(value, ROUNDING_MAX) + 0.5) : 0;
}

/* Rounds one of a series and carries the difference on, so that the series keeps its sum. */
static inline uint64_t round_carrying(double value, double *carried)
{
	uint64_t rounded = round_weight(value + *carried);

	*carried += MIN(value, ROUNDING_MAX) - (double)rounded;
	return rounded;
}
