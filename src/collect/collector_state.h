/* What the files behind collector.h share. No other file includes this. */
#pragma once

#include "capture/capture.h"
#include "collect/inspector.h"
#include "collect/period.h"

struct collector {
	struct capture *capture; /* NULL after collector_leave_capture */
	struct inspector *inspector;
	struct kernel_names kernel;
	void (*warn)(const char *warning);
	bool warned_of_frames;
	bool warned_of_names;
	uint64_t ready_after; /* the number of requests that load the first address spaces */
	bool watched;
	bool started;
	bool has_runtime; /* whose names or tasks are read from a target's memory */

	struct period period;
	uint32_t periods;
	VEC(struct draft *) drafts; /* oldest first; the open period's is the last */
	uint64_t delivered_ns;	    /* all records up to this time have been taken */
	uint64_t polled_ns;
	uint64_t mapped_ns; /* when a target last mapped code */
	uint64_t tasks_offered_ns;
	uint64_t tasks_request; /* the number of that request */
	bool keeping_all;	/* a closing cut has made capture keep every wait that was open */
	struct cut cut;
	struct capture_losses losses_before;
	struct tracked overflow; /* stands for all threads whose last account was lost */
};

/* intake.c: capture's records and cuts. */

/* For capture_read. The context is the collector. */
void intake_message(void *context, const struct message *message);
/* Afterwards, each thread that was alive at the cut has its account and no missed cuts. */
must_check struct error *intake_cut(struct collector *collector, enum cut_kind kind,
				    uint64_t when_ns);

/* statuses.c: what the last cut adds to the recording. */

/* The mark counts the losses since the period began. */
struct mark statuses_make_mark(struct collector *collector, const struct capture_losses *losses,
			       bool final);
/* Writes each thread's totals, and ends or forgets the threads that are gone. */
void statuses_write(struct collector *collector, const struct capture_losses *losses);
