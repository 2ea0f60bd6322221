#include "capture/upkeep.h"

#include "base/intern.h"
#include "base/log.h"

#define REVIEW_NS (100 * NS_PER_MS)
/*
 * What per-thread events add to a switch of their thread, and to every other switch on the
 * machine, since they turn on the scheduler's perf hooks. `auto` allows each 1%.
 */
#define TARGET_SWITCH_NS 5000
#define OTHER_SWITCH_NS 350
/*
 * A thread's own event starts a whole period from its first sample, so the last part of a period
 * that each thread runs is never sampled. `auto` allows this many periods of that in all.
 */
#define UNSAMPLED_PERIODS 2

static enum layout layout_of(const struct upkeep *upkeep)
{
	return upkeep->sampler->options.layout;
}

/* Lists the targets that are not yet in `known`, and adds them to it. */
static struct error *list_new_threads(struct upkeep *upkeep, struct intern *known, pid_list *tids)
{
	cleanup(cut_free) struct cut scan = { 0 };

	TRY(tracer_scan(upkeep->sampler->tracer, &scan.reports));
	cut_index(&scan);
	tids->count = 0;
	vec_each(thread, &scan.threads) {
		pid_t tid = (pid_t)thread->status->head.thread.tid;
		uint32_t before = intern_count(known);

		if (intern_add(known, &tid, sizeof(tid)) == before)
			vec_push(tids, tid);
	}
	return NULL;
}

/* A thread born meanwhile inherits only if its parent's events were open, so it gets its own. */
static struct error *sample_live_threads(struct upkeep *upkeep)
{
	cleanup(intern_free) struct intern known = { 0 };
	autovec pid_list tids = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		if (layout_of(upkeep) != LAYOUT_CPU)
			TRY(list_new_threads(upkeep, &known, &tids));
		TRY(sampler_add(upkeep->sampler, &tids));
		if (layout_of(upkeep) == LAYOUT_CPU)
			break;
	}
	return NULL;
}

struct error *upkeep_open(struct upkeep *upkeep, struct sampler *sampler,
			  const struct target *target)
{
	struct sampling *sampling = &sampler->options.sampling;

	*upkeep = (struct upkeep){ .sampler = sampler };
	sampling->follow_children = target->follow_children;
	sampling->from_exec = target->selection == SELECT_COMMAND;
	TRY(sampling->from_exec ? sampler_add(sampler, &target->ids) : sample_live_threads(upkeep));
	sampling->from_exec = false;
	return NULL;
}

void upkeep_begin_reviews(struct upkeep *upkeep, uint64_t now_ns)
{
	tracer_control(upkeep->sampler->tracer)->count_switches =
		upkeep->sampler->options.automatic && layout_of(upkeep) == LAYOUT_THREAD;
	upkeep->reviewed_ns = now_ns;
	upkeep->reviewed_switches = tracer_switches(upkeep->sampler->tracer);
}

/* A thread without events still has its exact totals, so this is no reason to stop. */
static void give_own_events(struct upkeep *upkeep, pid_t tid)
{
	if (rings_have(upkeep->sampler->rings, (struct ring_key){ EVENT_ANY, tid }))
		return;

	struct error *error = sampler_add(upkeep->sampler, &(pid_list){ &tid, 1, 1 });

	if (error && !upkeep->warned)
		log_warning("new threads get no on-CPU samples: %s", error->message);
	upkeep->warned |= error != NULL;
	error_free(error);
}

static bool take_let_go(struct upkeep *upkeep, pid_t tid)
{
	bool found = false;

	for (size_t i = 0; i < RECENT_TIDS; i++) {
		if (upkeep->let_go[i] == tid) {
			upkeep->let_go[i] = 0;
			found = true;
		}
	}
	return found;
}

static uint64_t sampling_period_ns(const struct upkeep *upkeep)
{
	return NS_PER_S / upkeep->sampler->options.sampling.frequency;
}

static void follow_life(struct upkeep *upkeep, const struct record_head *head)
{
	pid_t tid = (pid_t)head->thread.tid;
	bool born = head->type == RECORD_BIRTH, by_exec = head->flags & LIFE_EXEC;
	bool exited = head->type == RECORD_EXIT && !by_exec;
	bool removed = born && by_exec && take_let_go(upkeep, tid);

	/* A thread that execs takes the tid of a main thread that has just exited. */
	if (exited) {
		take_let_go(upkeep, tid);
		upkeep->unsampled_ns +=
			MIN(((const struct exit_record *)head)->last.ns[STATE_RUNNING],
			    sampling_period_ns(upkeep));
	}
	if (layout_of(upkeep) == LAYOUT_THREAD)
		upkeep->events_removed |= removed;
	if (layout_of(upkeep) != LAYOUT_PER_THREAD)
		return;
	if (removed || exited)
		rings_close(upkeep->sampler->rings, (struct ring_key){ EVENT_ANY, tid });
	if (born)
		give_own_events(upkeep, tid);
}

void upkeep_hear(struct upkeep *upkeep, const struct message *message)
{
	if (message->kind == MESSAGE_EVENTS_GONE) {
		const struct task_message *task = message->body;

		upkeep->let_go[upkeep->let_go_count++ % RECENT_TIDS] = task->tid;
	} else if (message->kind == MESSAGE_TRACER) {
		follow_life(upkeep, message->body);
	}
}

void upkeep_match_threads(struct upkeep *upkeep, const struct cut *cut)
{
	cleanup(intern_free) struct intern live = { 0 };
	autovec pid_list with_rings = { 0 };

	vec_each(thread, &cut->threads)
		intern_add(&live, &thread->status->head.thread.tid, sizeof(pid_t));
	rings_list_threads(upkeep->sampler->rings, &with_rings);
	vec_each(tid, &with_rings)
		if (intern_find(&live, tid, sizeof(*tid)) == INTERN_NONE)
			rings_close(upkeep->sampler->rings, (struct ring_key){ EVENT_ANY, *tid });
	vec_each(thread, &cut->threads)
		give_own_events(upkeep, (pid_t)thread->status->head.thread.tid);
}

/* Judges the time since the last review, and need not wait for the next to see it overspent. */
static const char *reason_to_move(struct upkeep *upkeep, struct switch_counts counts,
				  uint64_t elapsed_ns)
{
	uint64_t span_ns = MAX(elapsed_ns, REVIEW_NS);
	uint64_t targets = counts.targets - upkeep->reviewed_switches.targets;
	uint64_t per_cpu = (counts.machine - upkeep->reviewed_switches.machine) /
			   upkeep->sampler->topology.online.count;

	if (upkeep->events_removed)
		return "a setuid program loses its per-thread events";
	if (upkeep->unsampled_ns > UNSAMPLED_PERIODS * sampling_period_ns(upkeep))
		return "per-thread events miss threads that end before their next sample";
	if (targets * TARGET_SWITCH_NS > span_ns / 100)
		return "the target switches too often for per-thread events";
	if (per_cpu * OTHER_SWITCH_NS > span_ns / 100)
		return "per-thread events would slow other processes";
	return NULL;
}

static struct error *review_cost(struct upkeep *upkeep, uint64_t elapsed_ns)
{
	volatile struct tracer_control *control = tracer_control(upkeep->sampler->tracer);

	control->count_switches &= layout_of(upkeep) == LAYOUT_THREAD;
	if (!control->count_switches)
		return NULL;

	struct switch_counts counts = tracer_switches(upkeep->sampler->tracer);
	const char *reason = reason_to_move(upkeep, counts, elapsed_ns);

	if (elapsed_ns >= REVIEW_NS)
		upkeep->reviewed_switches = counts;
	return reason ? sampler_move_to_cpus(upkeep->sampler, reason) : NULL;
}

struct error *upkeep_tend(struct upkeep *upkeep, uint64_t now_ns, struct merge *merge)
{
	uint64_t elapsed_ns = now_ns - upkeep->reviewed_ns;
	bool new_cpus;

	TRY(review_cost(upkeep, elapsed_ns));
	if (elapsed_ns < REVIEW_NS && !tracer_counters(upkeep->sampler->tracer)->ringless_cpu)
		return NULL;
	upkeep->reviewed_ns = now_ns;
	TRY(sampler_follow_cpus(upkeep->sampler, &new_cpus));
	if (new_cpus)
		merge_add(merge, MESSAGE_LOST, now_ns, 0);

	bool stale = layout_of(upkeep) == LAYOUT_THREAD
			     ? new_cpus || upkeep->events_removed
			     : new_cpus && layout_of(upkeep) == LAYOUT_CPU;

	upkeep->events_removed = false;
	if (!stale)
		return NULL;
	sampler_clear(upkeep->sampler);
	return sample_live_threads(upkeep);
}

/* A new period would not reach the events that threads have inherited, so all are opened anew. */
struct error *upkeep_slow_down(struct upkeep *upkeep, uint32_t halvings)
{
	sampler_slow_down(upkeep->sampler, halvings);

	struct error *error = sample_live_threads(upkeep);

	if (!error || layout_of(upkeep) == LAYOUT_CPU)
		return error;
	error_free(error);
	return sampler_move_to_cpus(upkeep->sampler, "the threads' events cannot be opened anew");
}
