/* The lengths of a site's waits, for its quantiles. A zeroed one is empty. */
#pragma once

#include "analysis/findings.h"

struct lengths {
	/* Waits of nearly one length, in order. */
	VEC(struct bin {
		uint32_t number;
		double waits;
		double ns;
	}) bins;
	uint64_t max_ns;
};

void lengths_add(struct lengths *lengths, uint64_t length_ns, double waits);
/* Empties `other`. */
void lengths_absorb(struct lengths *lengths, struct lengths *other);
/* The length that this share of the waits does not exceed. */
uint64_t lengths_quantile(const struct lengths *lengths, double share);
/* Sets the site's quantiles, maximum and histogram. None is more than its total. */
void lengths_describe(const struct lengths *lengths, struct site *site);
