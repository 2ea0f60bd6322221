/* Joins capture's records with their stacks, and writes them to a recorder, period by period. */
#pragma once

#include "capture/capture.h"
#include "recording/recorder.h"

struct collector_progress {
	size_t threads;
	uint64_t kept_waits;
	uint64_t samples;
};

struct collector;

/* Takes the opening cut. At most `descriptors` of the target's files are held open. */
must_check struct error *collector_open(struct capture *capture, const struct target *target,
					size_t descriptors, struct collector **collector);
void collector_free(struct collector *collector);

/* When the current period began, or the next one will: at the last opening or closing cut. */
uint64_t collector_start_ns(const struct collector *collector);
struct collector_progress collector_progress(const struct collector *collector);

/* Starts a period. The recorder stays the caller's. */
void collector_begin(struct collector *collector, struct recorder *recorder);
void collector_read(struct collector *collector);
/* Writes every thread's totals, so that the file is whole up to now. */
must_check struct error *collector_flush(struct collector *collector);
/* Ends the period at `when_ns`, or as soon as possible, with all open waits and all names. */
must_check struct error *collector_end(struct collector *collector, uint64_t when_ns);
