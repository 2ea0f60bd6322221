/*
 * Finds the waits to which threads return between pieces of work, and those from inside the work.
 */
#pragma once

#include "analysis/habits.h"

/* True if the threads come back here or stay here, and may be waiting for work. */
bool haunt_can_be_home(const struct haunt *haunt);

/* Sets each visit's inside_work and behind_taker. */
void homes_find(struct habits *habits, const struct traits *traits);
