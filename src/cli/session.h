/* Live capture, from attaching to the last period's recording. */
#pragma once

#include "cli/options.h"
#include "collect/collector.h"

struct session {
	const struct options *options;
	char *target; /* described */
	struct capture *capture;
	struct collector *collector;
	struct recorder *recorder; /* of the current period, or NULL */
	uint64_t began_ns;
	uint64_t unix_offset_ns; /* fixed, so that periods meet exactly even if the clock is set */
	uint64_t flushed_ns;
	uint64_t shown_ns;
};

/* On success, capture is live. Close it even after an error. */
must_check struct error *session_open(struct session *session, const struct options *options);
void session_close(struct session *session);

/* When the current period began, or the next one will. */
uint64_t session_period_unix_ns(const struct session *session);
/* Starts a period, and takes over `fd` for its recording. */
void session_begin(struct session *session, int fd);
/* Does what is due. Call it every capture_tick_ns. */
must_check struct error *session_step(struct session *session);
/* Ends the period at `when_ns`, or now. There is a recording even after an error. */
must_check struct error *session_end(struct session *session, uint64_t when_ns,
				     struct spool *spool);
