/* Deletes the older periods of a set of outputs, whichever run wrote them. */
#pragma once

#include "deliver/outputs.h"

/* 0 sets no limit. */
struct retention {
	uint64_t age_ns;
	uint64_t bytes;
};

/*
 * Judges from the period that began at `latest_unix_ns`, and leaves that one and later ones alone.
 * Adds to `deleted` for each file.
 */
must_check struct error *retention_apply(const struct retention *retention,
					 const struct outputs *outputs, uint64_t latest_unix_ns,
					 size_t *deleted);
