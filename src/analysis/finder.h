/* What finder.c gathers from the spans, and conclusions.c draws its conclusions from. */
#pragma once

#include "analysis/findings.h"
#include "analysis/history.h"
#include "analysis/pieces.h"

struct row_key {
	uint32_t thread_name;
	uint32_t stack;
	uint8_t reason;
	uint8_t hidden;
	uint8_t idle;
	uint8_t waker_kind;
	uint32_t waker_name;
	uint32_t waker_stack;
};

struct row {
	uint32_t site;
	uint32_t trail;
	const char *waker; /* its name, or NULL */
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
	bool idle, hidden, lock, estimated;
	double ns;
	double waits;
	uint64_t max_ns;
	VEC(struct bin) bins; /* in order */
	VEC(uint32_t) overlaps;
	struct stuck stuck;
	VEC(uint32_t) rows;
};

/* Waits at the site `from`, during which their waker was at `to` on this trail. */
struct overlap_key {
	uint32_t from;
	uint32_t to;
	uint32_t trail;
};

struct finder {
	const struct recording *recording;
	const struct idle_judge *judge;
	struct trails trails;
	struct intern row_keys;
	VEC(struct row) rows;
	struct intern site_keys;
	VEC(struct site_sums) sites; /* with one for the running time of each name */
	struct intern overlap_keys;
	VEC(double) overlap_ns;
	uint32_t *lineages; /* by thread: one number for those that are the same in several parts */
	VEC(history) histories; /* by lineage */
	struct pieces pieces;
};

void finder_free(struct finder *finder);
