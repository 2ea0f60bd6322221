/* Tells goroutines that wait for work from those that are held up. In doubt, a wait is not idle. */
#pragma once

#include "analysis/rulings.h"
#include "analysis/task_stacks.h"
#include "profile/profile.h"

/* Each has an item for each of the recording's kinds of task. */
struct task_judge {
	struct task_stack *stacks;
	struct wait_verdict *verdicts;
};

/* Gives the profile its verdicts, which no filter changes. Free it even if this fails. */
must_check struct error *task_judge_init(struct task_judge *judge, struct profile *profile,
					 const struct rulings *rulings);
void task_judge_free(struct task_judge *judge);
