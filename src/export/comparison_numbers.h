/* A change in words. web/assets/format.js says it the same way. */
#pragma once

#include "base/units.h"
#include "profile/diff.h"

/* A duration, or a bare count. */
struct units_text change_amount(enum flame_unit unit, uint64_t weight);
/* "+120 ms", "-3", "0". */
struct units_text change_difference(enum flame_unit unit, struct change change);
/* "+20%", "-3.5%", "x12", "new", "gone", "same". */
struct units_text change_relative(struct change change);
