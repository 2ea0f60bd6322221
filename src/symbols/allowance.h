/*
 * The CPU time that one file's DWARF may still take. Its entries can share lists and nest, so its
 * size does not bound the work.
 */
#pragma once

#include "base/common.h"

/* One thread uses it between a resume and a pause. */
struct allowance {
	int64_t left_ns;
	uint64_t cpu_ns;  /* the thread's CPU time when it was last charged */
	uint64_t tick_ns; /* the coarse clock at that moment */
};

void allowance_resume(struct allowance *allowance);
void allowance_pause(struct allowance *allowance);
/* Whether any is left. Cheap enough for every step of a loop. */
bool allowance_remains(struct allowance *allowance);
