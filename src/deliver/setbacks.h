/* Tells of the periods whose outputs failed, in few enough messages to go on for months. */
#pragma once

#include "base/error.h"

struct setbacks {
	uint64_t periods;
	uint64_t failed;
	uint64_t warned_ns;
	bool owes_recovery;   /* the last message was a warning */
	struct error *latest; /* NULL if the last period went well */
};

/* Counts a period, and takes over its error, which is NULL if it went well. */
void setbacks_count(struct setbacks *setbacks, struct error *error);
/* At the end of the run: tells the total, and returns the last period's error. */
must_check struct error *setbacks_close(struct setbacks *setbacks);
