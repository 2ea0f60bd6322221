/* Decides how often to halve the sampling rates, from how full offcpu's queues are. */
#pragma once

#include "base/common.h"

#define GOVERNOR_MAX_HALVINGS 6

/* A zeroed one is at the full rates. */
struct governor {
	uint32_t halvings;
	uint64_t changed_ns;
	double changed_fullness; /* at that time, or 0 once the queues have emptied since */
	uint64_t busy_ns;	 /* when the queues were last not nearly empty */
};

/* `fullness` is that of the fullest queue, from 0 to 1. Returns whether `halvings` has changed. */
bool governor_review(struct governor *governor, uint64_t now_ns, double fullness);
