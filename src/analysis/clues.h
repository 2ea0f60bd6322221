/* What one wait shows by itself: its reason, its object, its waker and the names in both stacks. */
#pragma once

#include "analysis/traits.h"

struct clue_source {
	const struct recording *recording;
	struct traits *traits;	    /* by stack */
	int64_t *children_until_ns; /* by thread: when its last profiled child ended, or -1 */
	struct intern task_pids;    /* the processes in which goroutines were seen */
};

struct clues {
	enum reason reason;
	uint32_t traits;
	uint32_t waker_traits;
	enum object_kind object;
	uint32_t waker; /* the profiled thread that ended it on purpose, or NO_THREAD */
	bool unended;	/* but by a signal, or by the end of its process or of the recording */
	bool mutex;
	bool for_child;	 /* a profiled one */
	bool runs_tasks; /* its thread runs whichever goroutine is next */
	bool for_work;	 /* it is of a kind that can be a wait for work */
};

void clue_source_init(struct clue_source *source, const struct recording *recording);
void clue_source_free(struct clue_source *source);

struct clues clues_of(const struct clue_source *source, const struct sample *wait);

static inline bool clues_say_client(const struct clues *clues)
{
	return clues->object == OBJECT_CLIENT || clues->object == OBJECT_LISTENER;
}
