/* Sends profiles to a store from a bounded queue, tries again, and counts what is dropped. */
#pragma once

#include "export/report.h"

struct push_request {
	const char *url;	  /* or NULL */
	const char *headers_path; /* or NULL */
};

enum push_pace {
	PUSH_NEVER_WAIT, /* for a run: a full queue drops its oldest */
	PUSH_WAIT,	 /* for files: go at the store's pace, for as long as it answers */
};

struct push;

/*
 * Sets *push to NULL if no URL was asked for, which the functions below take too. It forks, so no
 * other thread may be running. Profiles are labelled with the cgroup of `target`, unless that is 0.
 */
must_check struct error *push_open(struct push **push, const struct push_request *request,
				   enum push_pace pace, pid_t target);
/* Queues a profile for each of the recordings. */
must_check struct error *push_report(struct push *push, const struct report *report);
/* For the end of a run: true until all is sent, or the store has had its few seconds. */
bool push_is_draining(struct push *push);
/* Says what was sent, and frees it. The error tells of the profiles that were dropped. */
must_check struct error *push_close(struct push *push);
