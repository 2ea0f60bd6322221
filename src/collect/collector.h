/*
 * Joins capture's records with their stacks, and writes them to a recorder, period by period. No
 * function here reads the target, or waits for the inspector, which does.
 */
#pragma once

#include "capture/capture.h"
#include "collect/inspector.h"
#include "recording/recorder.h"

struct collector_options {
	const struct target *target;
	size_t descriptors; /* the most that may be held open on the target's files */
	void (*warn)(const char *warning);
	bool watched; /* as in capture_options */
};

struct collector_progress {
	size_t threads;
	uint64_t kept_waits;
	uint64_t samples;
	size_t unfinished_periods; /* that have ended, and have not been taken */
	bool overdue; /* a flush or an ended period waits for stacks: read again soon */
	bool write_failed;
	double fullness;   /* of the queue of stacks to unwind, from 0 to 1 */
	uint64_t haste_ns; /* when a late read could last have cost a name */
};

struct collector;

/* Starts to read the address spaces. Free it even after an error. */
must_check struct error *collector_open(struct capture *capture,
					const struct collector_options *options,
					struct collector **collector);
void collector_free(struct collector *collector);
/* True once the address spaces have been read, or reading them has hung. */
bool collector_is_ready(const struct collector *collector);
/* Takes the opening cut. */
must_check struct error *collector_start(struct collector *collector);
void collector_set_patience(struct collector *collector, enum patience patience);

/* When the current period began, or the next one will: at the last opening or closing cut. */
uint64_t collector_start_ns(const struct collector *collector);
struct collector_progress collector_progress(const struct collector *collector);

/* Starts a period, and takes over the recorder. */
void collector_begin(struct collector *collector, struct recorder *recorder);
/* Adds a note to the open period. */
void collector_note(struct collector *collector, const char *text);
/* Takes capture's records and the inspector's answers, and writes what is ready. */
void collector_read(struct collector *collector);
/* Adds every thread's totals, so that the file will be whole up to now. */
must_check struct error *collector_flush(struct collector *collector);
/* Ends the period at `when_ns`, or as soon as possible. Later reads finish its recording. */
must_check struct error *collector_end(struct collector *collector, uint64_t when_ns,
				       enum ending ending);
/* Hands back the recorder of the oldest period that has ended, if it is finished; or NULL. */
struct recorder *collector_take_finished(struct collector *collector);

/*
 * After the last period: returns true once no more records are needed, and from then on does not
 * use the capture. Use collector_poll in place of collector_read then.
 */
bool collector_leave_capture(struct collector *collector);
void collector_poll(struct collector *collector, uint64_t now_ns);
