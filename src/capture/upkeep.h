/* Decides when the sampler's events must change: for new threads and CPUs, and for their cost. */
#pragma once

#include "capture/cut.h"
#include "capture/merge.h"
#include "capture/sampler.h"

#define RECENT_TIDS 64

struct upkeep {
	struct sampler *sampler;
	uint64_t reviewed_ns;
	struct switch_counts reviewed_switches;
	pid_t let_go[RECENT_TIDS]; /* the last threads that perf let go of */
	size_t let_go_count;
	bool events_removed;   /* a setuid exec took a live thread's events */
	uint64_t unsampled_ns; /* at most this much running time of ended threads had no sample */
	bool warned;
};

/* Opens the first sampling events. */
must_check struct error *upkeep_open(struct upkeep *upkeep, struct sampler *sampler,
				     const struct target *target);
void upkeep_begin_reviews(struct upkeep *upkeep, uint64_t now_ns);

/* Takes every message, in the order of time. */
void upkeep_hear(struct upkeep *upkeep, const struct message *message);
/* Under --per-thread, repairs what lost births and exits have left wrong. */
void upkeep_match_threads(struct upkeep *upkeep, const struct cut *cut);
/* A CPU that has come online counts as a loss of records, which is added to `merge`. */
must_check struct error *upkeep_tend(struct upkeep *upkeep, uint64_t now_ns, struct merge *merge);
must_check struct error *upkeep_slow_down(struct upkeep *upkeep, uint32_t halvings);
