/* What one thread has done so far, in bounded room: the older, the coarser. A zeroed one is empty.
 */
#pragma once

#include "analysis/trail.h"
#include "profile/profile.h"

struct past {
	struct wait_part part;
	uint32_t site;
	uint32_t trail;
};

/* In the order of their ends. */
typedef VEC(struct past) history;

void history_add(history *spans, struct past span);
