#include "export/text/summary_findings.h"

#include "profile/rounding.h"

/* Null for an empty one. */
static void write_name(struct json *json, const struct report *report, const char *key,
		       uint32_t string)
{
	json_string(json, key, string == EMPTY_STRING ? NULL : report_text(report, string));
}

static void write_object(struct json *json, const struct report *report, uint32_t object)
{
	write_name(json, report, "object", recording_object(report->recording, object)->name);
}

static void write_thread_as(struct json *json, const struct report *report, uint32_t index,
			    uint32_t name)
{
	const struct thread *thread = report_thread(report, index);

	json_uint(json, "pid", thread->pid);
	json_uint(json, "tid", thread->tid);
	json_string(json, "thread", report_text(report, name));
}

static void write_holder(struct json *json, const struct report *report, struct holder holder)
{
	if (holder.tid)
		json_uint(json, "holder_tid", holder.tid);
	else
		json_string(json, "holder_tid", NULL);
	write_name(json, report, "holder", holder.name);
}

static void write_objects(struct json *json, const struct report *report,
			  const struct object_totals *objects)
{
	json_uint(json, "object_count", objects->count);
	json_array(json, "objects");
	vec_each(total, &objects->largest) {
		const struct object *object = recording_object(report->recording, total->object);

		json_object(json, NULL);
		json_string(json, "kind", object_kind_name(object->kind));
		json_string(json, "name", report_text(report, object->name));
		json_uint(json, "total_ns", round_weight(total->ns));
		json_uint(json, "waits", round_weight(total->waits));
		json_end(json);
	}
	json_end(json);
}

/* Shares are rounded down, so that they never add up to more than 1. */
static void write_causes(struct json *json, const struct report *report,
			 const struct causes *causes)
{
	json_bool(json, "causes_estimated", causes->estimated);
	json_array(json, "causes");
	vec_each(cause, &causes->largest) {
		json_object(json, NULL);
		json_string(json, "thread", report_group(report, cause->group));
		json_string(json, "reason", reason_name(cause->reason));
		report_write_route(json, report, "stack", &cause->stack);
		write_object(json, report, cause->object);
		json_thousandths(json, "share", (uint64_t)(1000 * cause->share + 1e-6));
		json_bool(json, "self", cause->is_self);
		json_end(json);
	}
	json_end(json);
}

static void write_link(struct json *json, const struct report *report,
		       const struct chain_link *link)
{
	json_object(json, NULL);
	json_string(json, "thread", report_group(report, link->group));
	json_string(json, "reason", reason_name(link->reason));
	report_write_route(json, report, "stack", &link->stack);
	json_thousandths(json, "share", round_weight(1000 * link->share));
	json_end(json);
}

static void write_site(struct json *json, const struct report *report, const struct site *site)
{
	json_object(json, NULL);
	json_string(json, "thread", report_group(report, site->group));
	json_uint(json, "threads", site->threads);
	json_uint(json, "threads_ns", round_weight(site->threads_ns));
	json_string(json, "reason", reason_name(site->reason));
	json_bool(json, "idle", site->idle);
	json_string(json, "why", evidence_name(site->why));
	json_bool(json, "harmless", site->harmless);
	json_bool(json, "lock", site->lock);
	json_bool(json, "blocks_loop", site->blocks_loop);
	json_bool(json, "estimated", site->estimated);
	json_uint(json, "total_ns", round_weight(site->ns));
	json_uint(json, "waits", round_weight(site->waits));
	json_uint(json, "median_ns", site->median_ns);
	json_uint(json, "p99_ns", site->p99_ns);
	json_uint(json, "max_ns", site->max_ns);
	report_write_route(json, report, "stack", &site->stack);
	write_objects(json, report, &site->objects);
	write_holder(json, report, site->holder);
	write_causes(json, report, &site->causes);
	json_string(json, "waker", site->waker);
	report_write_route(json, report, "waker_stack",
			   site->waker_stack.count ? &site->waker_stack : NULL);
	json_array(json, "chain");
	for (size_t i = 0; i < site->chain_length; i++)
		write_link(json, report, &site->chain[i]);
	json_end(json);
	json_end(json);
}

static void write_running(struct json *json, const struct report *report, const struct site *site)
{
	json_object(json, NULL);
	json_string(json, "thread", report_group(report, site->group));
	json_uint(json, "threads", site->threads);
	json_uint(json, "threads_ns", round_weight(site->threads_ns));
	json_uint(json, "total_ns", round_weight(site->ns));
	report_write_route(json, report, "stack", &site->stack);
	json_end(json);
}

static void write_edge(struct json *json, const struct report *report, const struct wait_edge *edge)
{
	json_object(json, NULL);
	json_string(json, "waiter", report_group(report, edge->waiter));
	json_string(json, "waker", edge->waker);
	json_uint(json, "total_ns", round_weight(edge->ns));
	json_end(json);
}

static void write_stuck(struct json *json, const struct report *report, const struct stuck *stuck)
{
	json_object(json, NULL);
	json_string(json, "thread", report_group(report, stuck->group));
	report_write_route(json, report, "stack", &stuck->stack);
	json_uint(json, "threads", stuck->threads);
	json_bool(json, "throughout", stuck->throughout);
	json_int(json, "total_ns", stuck->ns);
	write_object(json, report, stuck->object);
	write_holder(json, report, stuck->holder);
	json_bool(json, "holder_ended", stuck->holder_ended);
	json_bool(json, "deadlocked", stuck->deadlocked);
	json_end(json);
}

static void write_stall(struct json *json, const struct report *report, const struct stall *stall)
{
	json_object(json, NULL);
	json_int(json, "start_ns", stall->start_ns);
	json_uint(json, "start_unix_ns", report_unix_ns(report, stall->start_ns));
	json_int(json, "length_ns", stall->length_ns);
	json_int(json, "usual_ns", stall->usual_ns);
	write_thread_as(json, report, stall->thread, stall->name);
	json_string(json, "reason", reason_name(stall->reason));
	json_bool(json, "blocks_loop", stall->blocks_loop);
	report_write_route(json, report, "stack", &stall->stack);
	write_object(json, report, stall->object);
	write_causes(json, report, &stall->causes);
	json_end(json);
}

static void write_deadlock(struct json *json, const struct report *report,
			   const struct deadlock *deadlock)
{
	json_array(json, NULL);
	vec_each(link, &deadlock->cycle) {
		json_object(json, NULL);
		write_thread_as(json, report, link->thread,
				report_thread(report, link->thread)->last.name);
		report_write_route(json, report, "stack", &link->stack);
		write_object(json, report, link->object);
		write_holder(json, report, link->holder);
		json_int(json, "total_ns", link->ns);
		json_end(json);
	}
	json_end(json);
}

static void write_step(struct json *json, const struct report *report, const struct path_step *step)
{
	json_object(json, NULL);
	json_uint(json, "pid", report_thread(report, step->thread)->pid);
	json_string(json, "command", report_command(report, step->thread));
	json_uint(json, "total_ns", round_weight(step->ns));
	json_int(json, "start_ns", step->start_ns);
	json_int(json, "end_ns", step->end_ns);
	write_causes(json, report, &step->causes);
	json_end(json);
}

#define WRITE_LIST(json, report, key, list, write) \
	do {                                       \
		json_array(json, key);             \
		vec_each(item, list)               \
			write(json, report, item); \
		json_end(json);                    \
	} while (0)

void summary_write_findings(struct json *json, const struct report *report)
{
	const struct findings *findings = &report->findings;
	const struct critical_path *path = &findings->path;
	size_t bystanders = 0;

	vec_each(deadlock, &findings->deadlocks)
		bystanders += deadlock->bystanders;
	WRITE_LIST(json, report, "sites", &findings->sites, write_site);
	WRITE_LIST(json, report, "running", &findings->running, write_running);
	write_objects(json, report, &findings->objects);
	WRITE_LIST(json, report, "wait_for", &findings->edges, write_edge);
	WRITE_LIST(json, report, "stalls", &findings->stalls, write_stall);
	WRITE_LIST(json, report, "stuck", &findings->stuck, write_stuck);
	WRITE_LIST(json, report, "deadlocks", &findings->deadlocks, write_deadlock);
	json_uint(json, "deadlock_bystanders", bystanders);
	WRITE_LIST(json, report, "critical_path", &path->steps, write_step);
	json_int(json, "critical_path_ns", path->elapsed_ns);
	json_bool(json, "critical_path_estimated", path->estimated);
	if (path->steps.count)
		json_thousandths(json, "busy_cpus", round_weight(1000 * path->busy_cpus));
	else
		json_string(json, "busy_cpus", NULL);
}
