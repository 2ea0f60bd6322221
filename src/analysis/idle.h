/* Tells threads that wait for work from threads that are held up. In doubt, a wait is not idle. */
#pragma once

#include "analysis/traits.h"
#include "profile/profile.h"

struct idle_judge {
	const struct recording *recording;
	struct traits *traits;	    /* for each stack */
	int64_t *children_until_ns; /* by thread: when its last profiled child process ended, or -1
				     */
};

/* Makes itself the profile's judge, so it must not move. */
void idle_judge_init(struct idle_judge *judge, struct profile *profile);
void idle_judge_free(struct idle_judge *judge);

/* True if a signal, or the end of its process, ended the wait. */
bool idle_was_interrupted(const struct idle_judge *judge, const struct sample *wait);
