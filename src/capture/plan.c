#include "capture/plan.h"

#include "base/intern.h"

static struct error *add_slot(struct ring_plan *plan, struct intern *keys,
			      const struct event *event, struct plan_slot slot)
{
	struct ring_key key = { slot.cpu, slot.cpu == EVENT_ANY ? slot.tid : EVENT_ANY };

	if (slot.cpu == EVENT_ANY && slot.tid == EVENT_ANY)
		return error_new("event %s has neither a CPU nor a thread", event->name);
	/* Its copies would write to one ring from several CPUs at once. */
	if (slot.cpu == EVENT_ANY && event->attr.inherit)
		return error_new("event %s is inherited, so it needs a ring for each CPU",
				 event->name);
	slot.ring = intern_add(keys, &key, sizeof(key));
	if (slot.ring == plan->rings.count)
		vec_push(&plan->rings, key);
	vec_push(&plan->slots, slot);
	return NULL;
}

struct error *plan_make(const event_list *events, struct ring_plan *plan)
{
	cleanup(intern_free) struct intern keys = { 0 };

	vec_each(event, events) {
		uint32_t index = (uint32_t)(event - events->items);

		vec_each(tid, &event->threads)
			vec_each(cpu, &event->cpus)
				TRY(add_slot(plan, &keys, event,
					     (struct plan_slot){ index, *cpu, *tid, 0 }));
	}
	return NULL;
}

void plan_free(struct ring_plan *plan)
{
	vec_free(&plan->slots);
	vec_free(&plan->rings);
}
