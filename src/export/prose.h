/* The findings in words, for the terminal and the page. All of it is clean text. */
#pragma once

#include "export/report.h"

/* Each line leaves room for an indent of this much. */
#define PROSE_INDENT 5

struct detail {
	char *text; /* "in fdatasync < flush", "cause (95%): writer runs in compact" */
	bool optional;
};

struct told {
	double share;	/* from 0 to 1, of what its section's heading says; or 0 */
	char *amount;	/* "45%, 3.60 s", "14:03:07.250, 200 ms"; or NULL */
	char *headline; /* "worker x4 waits for the lock cache_mutex" */
	char *figures;	/* "~5,210 waits, median ~1.2 ms, p99 ~9 ms, max 30 ms"; or NULL */
	VEC(struct detail) details;
	bool minor; /* the first to go where room is short */
};

enum topic {
	TOPIC_DEADLOCK,
	TOPIC_STUCK,
	TOPIC_PATH,
	TOPIC_WAITS,
	TOPIC_RUNNING,
	TOPIC_STALLS,
	TOPIC_COUNT,
};

struct section {
	enum topic topic;
	char *heading;
	VEC(struct told) findings; /* at least one */
};

struct prose {
	VEC(struct section) sections; /* in the order of their topics */
	char *idle;		      /* how much time is idle or hidden, and whose; or NULL */
	const char *ending;	      /* "ended by a signal"; or NULL */
};

/* Stacks, names and commands are shortened to suit lines of this width. They may still wrap. */
void prose_make(const struct report *report, size_t columns, struct prose *prose);
void prose_free(struct prose *prose);
