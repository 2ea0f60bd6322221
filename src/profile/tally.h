/* The totals of a view: by thread, by state, and by how much can be trusted. */
#pragma once

#include "profile/spans.h"

/* One thread through all its execs and periods. */
struct thread_tally {
	const struct thread *latest;
	int64_t start_ns; /* on the timeline, as is the next */
	int64_t end_ns;
	uint64_t waits;
	uint64_t ns[STATE_COUNT];
};

struct tally {
	int64_t duration_ns;	 /* of the window */
	const struct path *path; /* NULL unless the view is of the critical path */
	/*
	 * Only the view's threads and window apply to these, so their states add up to their
	 * lifetimes. They are exact, unless there is a window.
	 */
	VEC(struct thread_tally) threads;

	/* The whole view applies to these. */
	double ns[STATE_COUNT];
	double total_ns;
	double idle_ns;	  /* the part of total_ns that is idle */
	double hidden_ns; /* idle, and left out */
	double estimated_ns;
	double truncated_ns;
	double truncated_running_ns;
	double truncated_waiting_ns;		  /* not idle */
	double truncated_by_ns[TRUNCATION_COUNT]; /* those two together, by cause */
	double unsampled_ns;
	double lost_ns;
	double *stack_ns; /* for each of the recording's stacks */
};

/* Reading the spans is costly, so `also`, unless it is NULL, sees them in the same pass. */
must_check struct error *tally_make(const struct profile *profile, const struct view *view,
				    struct tally *tally, span_visitor *also, void *context);
void tally_free(struct tally *tally);

/* The counters of all parts, added up. It is final only if all are. */
struct mark tally_marks(const struct recording *recording);
