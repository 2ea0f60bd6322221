/* Known faults of the kernel on the paths that offcpu uses. docs/kernels.md explains each. */
#pragma once

#include "base/common.h"

enum kernel_bug {
	BUG_TASK_STORAGE_FREE,
	BUG_USERCOPY_DEADLOCK,
	BUG_SAMPLE_DURING_EXIT,
	BUG_CLOCK_TIMER_FREE,
	BUG_FILTER_FREE,
	BUG_THROTTLED_CLASS_CHANGE,
	BUG_SET_OUTPUT_RACE,
	BUG_COUNT,
};

struct kernel_identity {
	/* Either text may hold the upstream version: Debian's release says 6.1.0 for every 6.1. */
	const char *release;
	const char *version;
	const char *machine;
};

/*
 * The first version that a user of this kernel can move to for the fix, or NULL if it does not have
 * the bug. Only the version is looked at, so a fix that a distribution backported goes unseen.
 */
char *kernel_bug_fix(enum kernel_bug bug, const struct kernel_identity *kernel);
bool kernel_bug_is_present(enum kernel_bug bug);

/*
 * A warning about the running kernel, or NULL if it lacks the bug or offcpu stays clear of it. The
 * caller frees it.
 */
char *kernel_bug_warning(enum kernel_bug bug, bool uses_clock_event);
