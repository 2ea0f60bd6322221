/* Opens and closes the perf events of threads and CPUs, in each layout. */
#pragma once

#include "capture/rings.h"
#include "capture/tracer.h"

struct sampler_options {
	struct sampling sampling; /* without selectors: cycles, or else cpu-clock */
	enum layout layout;
	bool automatic;	     /* may move from LAYOUT_THREAD to LAYOUT_CPU */
	size_t buffer_bytes; /* 0: as large as suits the machine */
	size_t descriptors;  /* the most that may be opened */
};

/* The room for unread records is 1 MiB for each CPU, and at least this. */
#define BACKLOG_BYTES (24 * MIB)

struct sampler {
	struct sampler_options options; /* as they now stand */
	struct tracer *tracer;
	struct rings *rings;
	struct topology topology;
	struct ring_setup setup;
	size_t backlog_bytes; /* the most that may wait to be taken from the rings */
};

/* Opens the bpf-output event and the CPUs' rings. Free it even after an error. */
must_check struct error *sampler_init(struct sampler *sampler,
				      const struct sampler_options *options, struct tracer *tracer);
void sampler_free(struct sampler *sampler);

/* Opens sampling events for these threads, where the layout has any for threads. */
must_check struct error *sampler_add(struct sampler *sampler, const pid_list *tids);
/* Closes every sampling event, to make way for a new sampler_add. */
void sampler_clear(struct sampler *sampler);
/* Likewise, and halves the rates of the next events that many times. */
void sampler_slow_down(struct sampler *sampler, uint32_t halvings);
/* Changes to CPU-wide events, and tells the user why. */
must_check struct error *sampler_move_to_cpus(struct sampler *sampler, const char *reason);
/* Gives a ring to each CPU that has come online, and sets `changed` if there was one. */
must_check struct error *sampler_follow_cpus(struct sampler *sampler, bool *changed);
