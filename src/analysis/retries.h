/*
 * Joins a thread's attempts at one lock into one wait. A waiter for CPython's GIL wakes every 5 ms,
 * and one waiter for each of Java's monitors at least every second, only to wait again.
 */
#pragma once

#include "analysis/trail.h"
#include "profile/spans.h"

/* Set the first three and zero the rest. */
struct retries {
	struct trails *trails;
	span_visitor *visit;
	void *context;
	VEC(struct attempt *) held; /* by lineage */
};

/* Passes the span on, now or as part of a later one. A joined one spans its run-queue waits. */
void retries_add(struct retries *retries, uint32_t lineage, const struct span *span);
void retries_finish(struct retries *retries);
