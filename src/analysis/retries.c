#include "analysis/retries.h"

/* From getting a CPU to blocking again. */
#define MAX_GAP_NS ((int64_t)NS_PER_MS / 2)

/* The attempts so far, as one span. */
struct attempt {
	bool pending;
	struct span span;
	struct sample wait;
	int64_t resumed_ns;
};

static void pass_on(const struct retries *retries, struct attempt *held)
{
	if (held && held->pending) {
		held->pending = false;
		held->span.wait = &held->wait;
		retries->visit(retries->context, &held->span);
	}
}

static bool continues(struct trails *trails, const struct attempt *held, const struct span *span)
{
	return held && held->pending && span->lock && span->reason == held->span.reason &&
	       span->hidden == held->span.hidden && span->start_ns >= held->span.end_ns &&
	       span->start_ns - held->resumed_ns < MAX_GAP_NS &&
	       trails_of_stack(trails, span->stack) == trails_of_stack(trails, held->span.stack);
}

static bool may_be_retried(const struct span *span)
{
	return span->lock && !span->estimated && span->wait->waker.kind == WAKER_INTERRUPT &&
	       (span->reason == REASON_FUTEX || span->reason == REASON_GIL);
}

static void hold(struct attempt **held, const struct span *span)
{
	*held = *held ?: xcalloc(1, sizeof(**held));
	**held = (struct attempt){ true, *span, *span->wait,
				   span->end_ns + (span->wait->end_ns - span->wait->woken_ns) };
}

void retries_add(struct retries *retries, uint32_t lineage, const struct span *span)
{
	struct attempt **held = vec_at(&retries->held, lineage);
	struct span whole = *span;
	struct sample last;

	if (!span->wait || span->state <= STATE_RUNNABLE)
		return retries->visit(retries->context, span);

	bool again = continues(retries->trails, *held, span);

	if (again && !span->estimated) {
		whole.start_ns = (*held)->span.start_ns;
		whole.ns += (*held)->span.ns;
		whole.waits = (*held)->span.waits;
		(*held)->pending = false;
	} else if (again) {
		/* A sampled attempt stands for the ends of other waits too, which are counted. */
		(*held)->wait.waker = span->wait->waker;
		last = *span->wait;
		last.flags |= WAITED_EARLIER;
		whole.wait = &last;
		whole.waits = 0;
	}
	pass_on(retries, *held);
	if (may_be_retried(&whole))
		hold(held, &whole);
	else
		retries->visit(retries->context, &whole);
}

void retries_finish(struct retries *retries)
{
	vec_each(held, &retries->held) {
		pass_on(retries, *held);
		free(*held);
	}
	vec_free(&retries->held);
}
