/* One pass over the spans, summed by site and kept by time. All findings are drawn from it. */
#pragma once

#include "analysis/idle.h"
#include "analysis/lengths.h"
#include "analysis/timeline.h"
#include "profile/spans.h"

/* A site's time on one trail and object. */
struct place {
	uint32_t site;
	uint32_t trail;
	uint32_t object;
	double ns;
	double waits;
};

/* A site's time that one waker ended, from one trail. */
struct waking {
	const char *waker;
	uint32_t trail;
	double ns;
};

struct site_sums {
	uint32_t group;
	enum reason reason;
	bool idle, hidden, lock, estimated;
	double ns;
	double waits;
	double in_loop_ns;    /* in code that an event loop called */
	double partial_ns;    /* in stacks that lack frames */
	double in_handler_ns; /* where a client waits too */
	double why_ns[EVIDENCE_COUNT];
	struct lengths lengths;
	VEC(uint32_t) places;
	VEC(uint32_t) wakings;
	struct holder holder;
	double held_ns;		/* the length of the wait for that holder */
	VEC(uint32_t) visitors; /* lineages, some repeated, until `threads` is final */
	size_t threads;
	double threads_ns;
};

/* A wait for a lock that only the end of the recording ended. */
struct last_wait {
	uint32_t thread;
	uint32_t place;
	struct holder holder;
	uint32_t holding_thread; /* or NO_THREAD */
	int64_t ns;
	bool throughout;
};

struct ledger {
	const struct recording *recording;
	const struct view *view;
	struct cast cast;
	struct trails trails;
	VEC(struct site_sums) sites; /* some are empty, having been merged into others */
	VEC(struct place) places;
	VEC(struct waking) wakings;
	VEC(struct last_wait) last_waits;
	struct timeline timeline;
};

/*
 * Hidden spans have sites of their own, which blame may lead through. Free it even after an error.
 */
must_check struct error *ledger_make(struct ledger *ledger, const struct profile *profile,
				     const struct idle_judge *judge, const struct view *view);
void ledger_free(struct ledger *ledger);

static inline const struct place *ledger_place(const struct ledger *ledger, uint32_t place)
{
	return &ledger->places.items[place];
}

static inline bool site_is_in_loop(const struct site_sums *site)
{
	return site->in_loop_ns > site->ns / 2;
}

static inline bool site_blocks_loop(const struct site_sums *site)
{
	return !site->idle && site_is_in_loop(site) && site->reason != REASON_PREEMPTED &&
	       site->reason != REASON_WOKEN && site->reason != REASON_THROTTLED;
}

static inline const struct site_sums *ledger_site_at(const struct ledger *ledger, uint32_t place)
{
	return &ledger->sites.items[ledger_place(ledger, place)->site];
}
