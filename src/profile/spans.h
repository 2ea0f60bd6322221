/* A profile as a stream of weighted, filtered spans. Every output is a fold over it. */
#pragma once

#include "profile/profile.h"
#include "profile/reason.h"
#include "profile/view.h"

/* Time that one thread spent in one state on one stack. */
struct span {
	uint32_t thread;
	uint32_t stack;
	enum thread_state state;
	/* On the recording's timeline. An estimate stands for more time than lies between them. */
	int64_t start_ns;
	int64_t end_ns;
	double ns;
	double waits;
	bool estimated;
	enum reason reason;
	bool idle; /* waiting for work, or for a profiled child */
	bool lock;
	enum evidence why;
	uint32_t object; /* what it waited on, or for runnable time, who had the CPU */
	bool hidden;	 /* the view leaves it out */
	uint32_t name;	 /* the thread's at the time; for time without a sample, its last */
	uint32_t event;	 /* the name of the event that `occurrences` counts, or EMPTY_STRING */
	uint64_t occurrences;
	const struct sample *wait;	 /* the kept wait that it is part of, unclipped; or NULL */
	const struct task_sample *tasks; /* in a view of tasks, whose time it is */
};

/* Who ended the span, or NULL. Only blocked time has a waker. */
static inline const struct waker *span_waker(const struct span *span)
{
	bool woken =
		span->wait && span->state != STATE_RUNNABLE && span->wait->waker.kind != WAKER_NONE;

	return woken ? &span->wait->waker : NULL;
}

/* The profiled thread that ended the span, or NO_THREAD. */
static inline uint32_t span_waking_thread(const struct span *span)
{
	const struct waker *waker = span_waker(span);

	return waker && waker->kind == WAKER_THREAD ? waker->thread : NO_THREAD;
}

/* The name in the span's [on NAME] frame, or EMPTY_STRING if it gets none. */
static inline uint32_t span_object_name(const struct recording *recording, const struct view *view,
					const struct span *span)
{
	return view->objects ? recording_object(recording, span->object)->name : EMPTY_STRING;
}

typedef void span_visitor(void *context, const struct span *span);

must_check struct error *spans_each(const struct profile *profile, const struct view *view,
				    span_visitor *visit, void *context);

/* Also visits the spans within the view's time window that its other filters hide. */
must_check struct error *spans_each_with_hidden(const struct profile *profile,
						const struct view *view, span_visitor *visit,
						void *context);

/* The span's number under the view's --weight. */
double span_weight(const struct recording *recording, const struct view *view,
		   const struct span *span);

bool view_matches_thread(const struct view *view, const char *name, uint32_t tid);
/* By any of the names that it has had. */
bool view_has_thread(const struct view *view, const struct recording *recording,
		     const struct thread *thread);
/* With --critical-path, --thread only picks the path's end, and all threads on the path show. */
bool spans_show_thread(const struct profile *profile, const struct view *view, uint32_t thread);
must_check struct error *view_check_tasks(const struct view *view,
					  const struct recording *recording);
/* Fails if the view asks for goroutines, an event or a time that the recording does not have. */
must_check struct error *view_check(const struct view *view, const struct recording *recording);
