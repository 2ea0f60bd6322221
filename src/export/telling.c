#include "export/telling.h"

size_t telling_top(const struct teller *teller)
{
	return teller->report->view->top ?: USUAL_TOP;
}

bool telling_wants_small(const struct teller *teller)
{
	const struct view *view = teller->report->view;

	return view->top || view->states != ALL_STATES || view_filters_waits(view);
}

char *telling_headline(const struct teller *teller, const char *who, enum reason reason, bool lock,
		       uint32_t object, const struct route *stack)
{
	autofree char *action = phrase_doing(teller, reason, lock, object, stack);

	return xasprintf("%s %s", who, action);
}

void telling_add_blocked_loop(struct told *told, bool blocks_loop)
{
	autofree char *plain = take(told->headline);

	told->headline =
		xasprintf("%s%s", plain, blocks_loop ? ", which blocks its event loop" : "");
}

char *telling_one_thread(const struct teller *teller, uint32_t index, uint32_t name)
{
	return xasprintf("%s (tid %u)", report_thread_name(teller->report, name),
			 report_thread(teller->report, index)->tid);
}

bool telling_same_place(const struct route *a, const struct route *b)
{
	for (uint32_t i = 0; i < MIN(a->count, b->count); i++) {
		if (a->steps[i].frame != b->steps[i].frame || a->steps[i].nth != b->steps[i].nth)
			return false;
		if (a->steps[i].role == ROLE_OWN)
			break;
	}
	return true;
}

bool telling_same_object(const struct teller *teller, uint32_t a, uint32_t b)
{
	return recording_object(teller->report->recording, a)->name ==
	       recording_object(teller->report->recording, b)->name;
}

uint32_t telling_main_object(const struct site *site)
{
	return site->objects.largest.count ? site->objects.largest.items[0].object : NO_OBJECT;
}

bool telling_is_queueing(enum reason reason)
{
	return reason == REASON_WOKEN || reason == REASON_PREEMPTED;
}
