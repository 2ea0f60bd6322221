/* Binary search. */
#pragma once

#include "base/common.h"

/*
 * The first index below `count` for which `is_past` holds, or `count`. `is_past` is an expression
 * in `index`, which this declares. Once true, it must be true for every later index.
 */
#define SEARCH_FIRST(index, count, is_past)                       \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_past)                              \
				high_ = index;                    \
			else                                      \
				low_ = index + 1;                 \
		}                                                 \
		low_;                                             \
	})
