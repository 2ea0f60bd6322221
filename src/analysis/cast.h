/* Who is who in a recording: each thread through its execs and periods, its creator, its group. */
#pragma once

#include "recording/recording.h"

#define NO_LINEAGE UINT32_MAX

/* One thread's whole life, of which the recording has an entry for each program and period. */
struct lineage {
	uint32_t first; /* of those entries */
	uint32_t last;
	uint32_t creator; /* a lineage, or NO_LINEAGE */
	int64_t start_ns; /* on the timeline */
	int64_t end_ns;
};

struct cast {
	const struct recording *recording;
	VEC(struct lineage) lineages;
	uint32_t *lineage_of;	 /* by thread, as is the next */
	uint32_t *group_of;	 /* that of its last name */
	uint32_t *group_of_name; /* by string, for those that name threads */
	struct intern groups;	 /* their names */
	struct tid_use *tids;
};

void cast_init(struct cast *cast, const struct recording *recording);
void cast_free(struct cast *cast);

/* The thread that last took this tid before a time in a part, or NO_THREAD. It may have ended. */
uint32_t cast_thread_with(const struct cast *cast, uint32_t part, uint32_t tid, int64_t at_ns);
