#include "analysis/pieces.h"

/* Parts are laid out by the wall clock, which may drift a little from that of the waits. */
#define DRIFT_NS NS_PER_MS

struct piece {
	struct span span;
	struct sample wait;
};

static int64_t began_ns(const struct pieces *pieces, const struct span *span)
{
	return recording_part_of(pieces->recording, span->thread)->offset_ns + span->wait->start_ns;
}

static bool continues(const struct pieces *pieces, const struct span *earlier,
		      const struct span *later)
{
	return later->wait->flags & WAITED_EARLIER && later->reason == earlier->reason &&
	       later->idle == earlier->idle && later->hidden == earlier->hidden &&
	       (uint64_t)llabs(began_ns(pieces, later) - began_ns(pieces, earlier)) <= DRIFT_NS;
}

static void extend_back(struct piece *piece, const struct piece *earlier)
{
	piece->span.start_ns = earlier->span.start_ns;
	if (piece->span.ns <= 0)
		piece->span.end_ns = earlier->span.end_ns;
	piece->span.ns += earlier->span.ns;
	piece->span.waits += earlier->span.waits;
	piece->wait.flags &= ~WAITED_EARLIER | earlier->wait.flags;
}

static void pass_on(const struct pieces *pieces, struct piece **held)
{
	autofree struct piece *piece = take(*held);

	if (piece)
		pieces->visit(pieces->context, &piece->span);
}

void pieces_add(struct pieces *pieces, uint32_t lineage, const struct span *span)
{
	if (!span->wait || span->state <= STATE_RUNNABLE ||
	    !(span->wait->flags & (WAITED_OPEN | WAITED_EARLIER))) {
		pieces->visit(pieces->context, span);
		return;
	}

	struct piece **held = vec_at(&pieces->held, lineage), *piece = xmalloc(sizeof(*piece));

	*piece = (struct piece){ *span, *span->wait };
	piece->span.wait = &piece->wait;
	if (*held && continues(pieces, &(*held)->span, span)) {
		extend_back(piece, *held);
		free(take(*held));
	}
	pass_on(pieces, held);
	*held = piece;
	if (!(piece->wait.flags & WAITED_OPEN))
		pass_on(pieces, held);
}

void pieces_finish(struct pieces *pieces)
{
	vec_each(held, &pieces->held)
		pass_on(pieces, held);
	vec_free(&pieces->held);
}
