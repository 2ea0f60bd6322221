/*
 * The thread that reads the target's files and memory, as the main thread sees it. Requests go over
 * in batches, answers are polled for, and nothing here waits for the thread.
 */
#pragma once

#include "base/error.h"
#include "collect/mail.h"

/* The work is bounded by the sampling rates, and must go on when the target fills every CPU. */
#define READER_NICE (-15)

/* How soon a thread that does not run counts as hung. */
enum patience {
	PATIENCE_NORMAL,
	PATIENCE_SHORT, /* the user has asked offcpu to stop */
	PATIENCE_NONE,	/* and has asked again */
};

struct inspector;

/* See inspection_new and capture_warm_bytes. */
must_check struct error *inspector_start(size_t descriptors, size_t warm_bytes, int descriptions,
					 struct inspector **inspector);
/* Gives the thread a second to close its files, unless it has hung, and then leaves it behind. */
void inspector_free(struct inspector *inspector);
void inspector_set_patience(struct inspector *inspector, enum patience patience);

/* Queues a request. Returns false, and drops it, if the thread has hung or is too far behind. */
bool inspector_ask(struct inspector *inspector, enum letter_kind kind, const void *head,
		   size_t head_bytes, const void *tail, size_t tail_bytes);
/* Hands over the requests that are queued. */
void inspector_send(struct inspector *inspector);
/* Delivers the answers that have come, and notices a hang. */
void inspector_poll(struct inspector *inspector, uint64_t now_ns,
		    void (*accept)(void *context, const struct letter *answer), void *context);

/* The numbers of requests that have been queued, and that had been answered at the last poll. */
uint64_t inspector_asked(const struct inspector *inspector);
uint64_t inspector_answered(const struct inspector *inspector);
/* About when it was last asked to read something that may soon be gone. */
uint64_t inspector_haste_ns(const struct inspector *inspector);
/* How much of the room for stacks is taken, from 0 to 1. It is 0 for a thread that has hung. */
double inspector_fullness(const struct inspector *inspector);
bool inspector_has_hung(const struct inspector *inspector);
/* True if the inspector has hung, or the namer. */
bool inspector_names_have_hung(const struct inspector *inspector);

static inline bool inspector_signal(struct inspector *inspector, enum letter_kind kind)
{
	return inspector_ask(inspector, kind, NULL, 0, NULL, 0);
}

static inline void inspector_tell_process(struct inspector *inspector, enum letter_kind kind,
					  struct process_request process)
{
	inspector_ask(inspector, kind, &process, sizeof(process), NULL, 0);
}
