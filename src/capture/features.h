/* What the running kernel offers, found by looking and never from its version. */
#pragma once

#include "base/error.h"

/* Where the stacks of a kept wait are taken. */
enum resume_hook {
	RESUME_AUTO,
	RESUME_TRACEPOINT,
	RESUME_KPROBE,
	RESUME_NONE, /* at every switch-out, before it is known whether the wait matters */
};

struct features {
	bool has_exit_tracepoint;
	bool has_prev_state;
	bool allocates_anywhere; /* a map may grow under the run-queue lock: since 6.1 */
	uint32_t hardirq_mask;
	int64_t preempt_count_offset; /* see struct tracer_config */
	int64_t current_task_offset;
	struct btf *types; /* the kernel's; large, so free them early */
};

must_check struct error *features_probe(struct features *features);
void features_free(struct features *features);
/* The name that the compiler left finish_task_switch, or NULL if no kprobe can go there. */
char *features_find_resume_symbol(void);
const char *resume_hook_name(enum resume_hook hook);
