/*
 * Holds the latest periods back, and lets out those that hold a stall, and their neighbours. They
 * are analysed together, so a stall counts with its whole length wherever the boundaries fall.
 */
#pragma once

#include "base/error.h"
#include "profile/view.h"
#include "recording/spool.h"

/* How many periods a stall may need to reach the length that is looked for. */
#define TRIGGER_MAX_PERIODS 60

struct held_period {
	struct spool spool;
	uint64_t began_unix_ns;
	bool stalled;
	bool released;
};

typedef VEC(uint32_t) tid_list;

struct trigger {
	uint64_t stall_ns;
	uint64_t every_ns;
	VEC(struct held_period) held; /* oldest first */
	tid_list running; /* threads that were in a long spell as the last period ended */
	bool has_fired;
};

/* Takes over the spool of the next period. */
must_check struct error *trigger_add(struct trigger *trigger, struct spool spool,
				     uint64_t began_unix_ns, const struct view *view);
/* The oldest period that is now to be written, or NULL. The trigger keeps its spool. */
const struct held_period *trigger_release(struct trigger *trigger);
void trigger_free(struct trigger *trigger);
