/* Which part of a recording to look at, and how. */
#pragma once

#include "base/moment.h"
#include "base/vec.h"
#include "recording/state.h"

#define ALL_STATES ((1U << STATE_COUNT) - 1)

enum weight {
	WEIGHT_TIME,
	WEIGHT_WAITS,
	WEIGHT_EVENT,
};

struct label {
	char *key;
	char *value;
};

struct view {
	unsigned int states;	   /* a bit for each */
	VEC(const char *) threads; /* patterns for names or tids; none means all */
	uint64_t min_wait_ns;
	uint64_t max_wait_ns;
	int64_t from_ns;
	int64_t to_ns;
	struct moment from_moment; /* window_place turns these two into those above */
	struct moment to_moment;
	enum weight weight;
	const char *event; /* for WEIGHT_EVENT */
	bool lines;
	bool wakers;
	bool objects;
	bool hide_idle;
	VEC(const char *) idle; /* patterns for frames and objects, as is the next */
	VEC(const char *) not_idle;
	bool critical_path;
	bool native;
	bool latest;  /* the window is the last seconds of a run that goes on */
	bool tasks;   /* goroutines instead of threads */
	uint64_t top; /* findings of each kind in the summary; 0 for what fits one screen */
	VEC(struct label) labels; /* clean text; they add to a recording's own, and override them */
};

#define VIEW_OF_EVERYTHING \
	((struct view){ .states = ALL_STATES, .max_wait_ns = UINT64_MAX, .to_ns = INT64_MAX })

static inline bool view_has_window(const struct view *view)
{
	return view->from_ns || view->to_ns != INT64_MAX;
}

static inline bool view_filters_waits(const struct view *view)
{
	return view->min_wait_ns || view->max_wait_ns != UINT64_MAX;
}
