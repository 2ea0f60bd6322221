/* Where threads waited, why, and for whom. They point into the recording. */
#pragma once

#include "analysis/idle.h"
#include "analysis/trail.h"
#include "profile/spans.h"

/* Bucket i holds the waits from 2^i up to 2^(i+1) ns. */
#define HISTOGRAM_BUCKETS 48
/* Only the sites with most time are described. */
#define MAX_SITES 500
#define MAX_CHAIN 4

/* The waits of one name's threads, for one reason, in one function. */
struct site {
	uint32_t thread_name;
	enum reason reason;
	bool idle;
	bool lock;	/* its stack is that of taking a lock */
	bool estimated; /* some of its waits were sampled, so its count and quantiles are estimates
			 */
	double ns;
	double waits;
	uint64_t median_ns;
	uint64_t p99_ns;
	uint64_t max_ns; /* of those that were kept */
	double histogram[HISTOGRAM_BUCKETS];
	struct route stack;
	const char *waker; /* who ended most of its time: a name, or "[irq:block]"; or NULL */
	struct route waker_stack;
	double waker_share;
	/* What the waker mostly did meanwhile, then that one's waker, and so on to the root cause.
	 */
	struct chain_link {
		uint32_t thread_name;
		enum reason reason;
		struct route stack;
		double share; /* of the waiting at the link before */
	} chain[MAX_CHAIN];
	size_t chain_length;
};

struct wait_edge {
	uint32_t waiter; /* a thread's name */
	const char *waker;
	double ns;
};

/* Threads that were waiting for a lock when the recording ended, and had been for most of it. */
struct stuck {
	uint32_t thread_name;
	size_t threads;
	bool throughout;
	int64_t ns; /* the shortest of their waits */
	struct route stack;
};

struct reason_total {
	double ns;
	double idle_ns;
	double waits;
};

struct findings {
	VEC(struct site) sites; /* most time first, as are the next two */
	VEC(struct wait_edge) edges;
	VEC(struct stuck) stuck;
	size_t site_count; /* with those that are not described */
	struct reason_total reasons[REASON_COUNT];
	double waiting_ns; /* not running, and not idle */
};

struct finder;

struct finder *finder_new(const struct idle_judge *judge, const struct view *view);
/* Takes hidden spans too: no site counts them, but a chain may lead through them. */
void finder_add(struct finder *finder, const struct span *span);
/* Frees the finder. */
void finder_finish(struct finder *finder, struct findings *findings);
void findings_free(struct findings *findings);
