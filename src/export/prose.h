/* The findings in words, for the terminal and the page. All of it is clean text. */
#pragma once

#include "export/report.h"

#define MAX_TOLD_SITES 5

struct told_site {
	const struct site *site;
	double share;	 /* of the waiting that is not idle, from 0 to 1 */
	char *headline;	 /* "postgres waits for a lock (poll)" */
	char *figures;	 /* "~5,210 waits, median ~1.2 ms, p99 ~9 ms, max 30 ms" */
	char *waiting;	 /* "in XactLockTableWait < heap_update" */
	char *waking;	 /* "woken by postgres in CommitTransactionCommand"; or NULL */
	char *meanwhile; /* "root cause: postgres waits for the disk in fdatasync"; or NULL */
};

struct prose {
	VEC(struct told_site) causes; /* largest first */
	char *idle;		      /* how much time is idle or hidden, and whose; or NULL */
	char *stuck;		      /* threads stuck on a lock; or NULL */
};

void prose_make(const struct report *report, struct prose *prose);
void prose_free(struct prose *prose);
