/* Deadlocks, and threads that are stuck at a lock, in words. */
#pragma once

#include "export/section.h"

void lock_prose_deadlocks(const struct teller *teller, section_list *sections);
/* Most of the site's time is that of these stuck threads, so the two are one finding. */
bool lock_prose_is_stuck_at(const struct teller *teller, const struct stuck *stuck,
			    const struct site *site);
void lock_prose_stuck(const struct teller *teller, section_list *sections);
