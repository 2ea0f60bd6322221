/*
 * A recording with its weights worked out. Exact waits keep their lengths. Estimates are scaled to
 * what the exact totals leave over, for each state and each group of threads with one process and
 * name. What no sample can stand for is [unsampled] or [lost].
 */
#pragma once

#include "profile/path.h"
#include "profile/reason.h"
#include "recording/recording.h"

struct thread_weights {
	double scale[STATE_COUNT]; /* of estimates: ns for each ns, or for each unit of an event */
	double lost_scale[STATE_COUNT];
	double waits_scale;
	double lost_waits_per_ns; /* of SAMPLE_LOST */
	double unsampled_ns[STATE_COUNT];
	double lost_ns[STATE_COUNT]; /* beyond the SAMPLE_LOST ones */
	double unsampled_waits;
};

struct wait_verdict {
	enum reason reason;
	bool idle;
	bool lock; /* it waits for a lock, whatever system call it is made of */
	enum evidence why;
	bool without_object; /* its futex belongs to the thread, whatever it waits for */
};

/* Says why a thread was blocked. The analysis supplies one; without it, the reason is "other". */
struct wait_judge {
	struct wait_verdict (*judge)(const void *context, const struct sample *wait);
	const void *context;
};

struct profile {
	const struct recording *recording;
	struct thread_weights *threads;
	struct wait_judge judge;
	const struct wait_verdict *task_verdicts; /* by kind, from the analysis; or NULL */
	struct path path; /* which the analysis supplies, for a view of the critical path */
};

must_check struct error *profile_init(struct profile *profile, const struct recording *recording);
void profile_free(struct profile *profile);

/* One state's part of a wait, clipped, with its weight before scaling. */
struct wait_part {
	int64_t start_ns;
	int64_t end_ns;
	double ns;
};

struct weighed_wait {
	struct wait_part blocked;
	struct wait_part runnable;
	double count;
	bool estimated;
};

struct weighed_wait profile_weigh_wait(const struct sample *wait, int64_t from_ns, int64_t to_ns);
/* Cuts a weight that is spread evenly from start to end down to a window. */
struct wait_part profile_clip(struct wait_part whole, int64_t from_ns, int64_t to_ns);
