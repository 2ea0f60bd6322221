/* Describes the sites with most time, and sums all sites by reason, object and waker. */
#pragma once

#include "analysis/inquiry.h"

/* Call it after whatever else adds to the inquiry's `held_up_ns`. */
void sites_find(struct inquiry *inquiry, struct findings *findings);
