/* Tells threads that wait for work from threads that are held up. In doubt, a wait is not idle. */
#pragma once

#include "analysis/habits.h"
#include "analysis/rulings.h"
#include "analysis/task_idle.h"
#include "profile/profile.h"

struct idle_judge {
	struct clue_source source;
	struct rulings rulings;
	struct habits habits;
	struct task_judge tasks;
};

/*
 * Makes itself the profile's judge, so it must not move. Of the view it takes only --idle and
 * --not-idle, so that no filter changes a verdict. Free it even if this fails.
 */
must_check struct error *idle_judge_init(struct idle_judge *judge, struct profile *profile,
					 const struct view *view);
void idle_judge_free(struct idle_judge *judge);

/* True if a signal, or the end of its process, ended the wait. */
bool idle_was_interrupted(const struct idle_judge *judge, const struct sample *wait);
