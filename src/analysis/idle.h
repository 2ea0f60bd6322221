/* Tells threads that wait for work from threads that are held up. In doubt, a wait is not idle. */
#pragma once

#include "profile/profile.h"

bool idle_wait(const struct profile *profile, const struct sample *wait, enum reason reason);
/* Whether the wait is for a lock, whatever system call it is made of. */
bool idle_is_lock(const struct profile *profile, const struct sample *wait, enum reason reason);
