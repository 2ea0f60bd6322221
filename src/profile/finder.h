/* What finder.c gathers from the spans, and findings.c draws its conclusions from. */
#pragma once

#include "profile/findings.h"
#include "profile/trail.h"

#define RECENT_SPANS 16

struct row_key {
	uint32_t thread_name;
	uint32_t stack;
	uint16_t reason;
	uint8_t idle;
	uint8_t waker_kind;
	uint32_t waker_name;
	uint32_t waker_stack;
};

struct row {
	uint32_t site;
	double ns;
};

/* Waits of nearly one length. */
struct bin {
	uint32_t number;
	double waits;
	double ns;
};

struct site_sums {
	uint32_t thread_name;
	enum reason reason;
	bool idle, lock, estimated;
	double ns;
	double waits;
	uint64_t max_ns;
	VEC(struct bin) bins; /* in order */
	/* The time of this site's waits during which the waker was at another site. */
	VEC(struct overlap {
		uint32_t site;
		double ns;
	}) overlaps;
	struct stuck stuck;
	VEC(uint32_t) rows;
};

struct recent {
	uint32_t count;
	struct recent_span {
		struct wait_part part;
		uint32_t site;
	} spans[RECENT_SPANS];
};

struct finder {
	const struct profile *profile;
	struct trails trails;
	struct intern row_keys;
	VEC(struct row) rows;
	struct intern site_keys;
	VEC(struct site_sums) sites;  /* with one for the running time of each name */
	VEC(struct recent *) recents; /* by thread */
};

void finder_free(struct finder *finder);
