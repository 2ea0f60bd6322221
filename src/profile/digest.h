/*
 * One recording's time as a tree of calls that can be made as small as a store needs. The time of
 * a call that is left out goes to its nearest caller that is kept, so the totals never change.
 */
#pragma once

#include "profile/spans.h"

#define MARKER_FOLDED "[folded]"

struct digest_weight {
	double ns;
	double waits;
	double occurrences; /* of the view's event */
};

/* The first STATE_COUNT nodes are the states. Below each come threads' names, and then frames. */
struct digest_node {
	uint32_t parent;
	uint32_t item; /* a state, a string or a frame, by depth */
	uint32_t depth;
	uint32_t state;
	struct digest_weight own;
	double total; /* by the view's weight, with all that it calls */
};

struct digest_sample {
	uint32_t node;
	bool folded; /* it stands for the node's callees that were left out */
	uint64_t ns;
	uint64_t waits;
	uint64_t occurrences;
};

struct digest {
	VEC(struct digest_node) nodes; /* each after its parent */
	VEC(uint32_t) ranking;	       /* the nodes, heaviest first */
	VEC(struct digest_sample) samples;
};

typedef void digest_visitor(void *context, const struct part *part, struct digest *digest);

/* Visits each part that has time in the view. */
must_check struct error *digest_each(const struct profile *profile, const struct view *view,
				     digest_visitor *visit, void *context);
/* Sets the samples, from the heaviest `kept` nodes that are at most `max_depth` deep. */
void digest_fold(struct digest *digest, size_t kept, uint32_t max_depth);
