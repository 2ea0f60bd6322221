/* Joins the pieces that the periods of --every make of one blocked wait. */
#pragma once

#include "profile/spans.h"

/* Set the first three and zero the rest. */
struct pieces {
	const struct recording *recording;
	span_visitor *visit;
	void *context;
	VEC(struct piece *) held;
};

/* Passes the span on, now or as part of a later one. `lineage` numbers its thread in all parts. */
void pieces_add(struct pieces *pieces, uint32_t lineage, const struct span *span);
/* Passes on those that no later piece continued. */
void pieces_finish(struct pieces *pieces);
