#include "analysis/critical.h"

#define STEPS_WITH_CAUSES 20
/* Enough for every event of a full timeline, several times over. */
#define MAX_STEPS (8 * (int64_t)TIMELINE_MAX_EVENTS)

/* Version 1 does not say what was launched, but only then is no thread there from the start. */
static uint32_t launched_lineage(const struct cast *cast)
{
	const struct recording *recording = cast->recording;
	uint32_t pid = recording->parts.items[0].info.launched_pid, first = NO_LINEAGE;

	for (uint32_t i = 0; i < cast->lineages.count; i++) {
		const struct lineage *lineage = &cast->lineages.items[i];

		if (pid && recording->threads.items[lineage->first].tid == pid)
			return i;
		if (first == NO_LINEAGE || lineage->start_ns < cast->lineages.items[first].start_ns)
			first = i;
	}
	return !pid && first != NO_LINEAGE && cast->lineages.items[first].start_ns > 0 ? first
										       : NO_LINEAGE;
}

struct error *critical_end(const struct cast *cast, const struct view *view, uint32_t *lineage)
{
	size_t matches = 0;

	*lineage = launched_lineage(cast);
	if (!view->critical_path)
		return NULL;
	if (!view->threads.count && *lineage == NO_LINEAGE)
		return error_hint(
			error_new("--critical-path: the recording is not of a launched command"),
			"Pick the one thread at which the path ends, with --thread TID.");
	for (uint32_t i = 0; view->threads.count && i < cast->lineages.count; i++) {
		if (view_has_thread(
			    view, cast->recording,
			    &cast->recording->threads.items[cast->lineages.items[i].last])) {
			*lineage = i;
			matches++;
		}
	}
	if (view->threads.count && matches != 1)
		return error_hint(
			error_new(
				"--critical-path: --thread must match one thread, and matches %zu",
				matches),
			"Give a tid. The JSON summary lists them.");
	return NULL;
}

struct process_part {
	struct path_step step;
	struct blame blame;
};

struct tracer {
	const struct ledger *ledger;
	struct intern keys;
	VEC(struct process_part) processes;
	struct path *path;
	bool estimated;
};

static struct process_part *process_of(struct tracer *tracer, uint32_t lineage)
{
	const struct cast *cast = &tracer->ledger->cast;
	const struct thread *thread =
		&cast->recording->threads.items[cast->lineages.items[lineage].last];
	uint32_t leader = cast_thread_with(cast, thread->part, thread->pid, thread->start_ns);
	uint32_t key = leader == NO_THREAD ? lineage : cast->lineage_of[leader];
	uint32_t id = intern_add(&tracer->keys, &key, sizeof(key));

	if (id == tracer->processes.count)
		vec_push(&tracer->processes,
			 (struct process_part){ .step = { cast->lineages.items[key].last,
							  .start_ns = INT64_MAX } });
	return vec_at(&tracer->processes, id);
}

static void add_cause(void *context, uint32_t lineage, const struct event *event, double ns,
		      bool sampled)
{
	blame_add(&process_of(context, lineage)->blame, lineage, event, ns, sampled);
}

static void add_stretch(void *context, struct stretch stretch)
{
	struct tracer *tracer = context;
	struct path_step *step = &process_of(tracer, stretch.lineage)->step;

	step->ns += stretch.scale * (double)(stretch.to_ns - stretch.from_ns);
	step->start_ns = MIN(step->start_ns, stretch.from_ns);
	step->end_ns = MAX(step->end_ns, stretch.to_ns);
	if (tracer->path)
		vec_push(&tracer->path->stretches, stretch);
}

static void add_detour(void *context, uint32_t lineage, double ns)
{
	struct tracer *tracer = context;

	process_of(tracer, lineage)->step.ns -= ns;
	tracer->estimated = true;
}

static int compare_processes(const void *left, const void *right)
{
	const struct process_part *a = left, *b = right;

	return COMPARE(b->step.ns, a->step.ns) ?: COMPARE(a->step.thread, b->step.thread);
}

/* Sampled waits can take more from a process than it had. The others then give way. */
static void list_steps(struct tracer *tracer, double *site_ns, struct critical_path *found)
{
	double sum_ns = 0;

	vec_sort(&tracer->processes, compare_processes);
	vec_each(process, &tracer->processes)
		sum_ns += MAX(process->step.ns, 0);
	vec_each(process, &tracer->processes) {
		struct path_step step = process->step;

		process->blame.walked_ns = step.ns;
		step.causes = blame_causes(&process->blame, tracer->ledger, site_ns);
		if (found->steps.count >= STEPS_WITH_CAUSES || step.ns < 1)
			vec_free(&step.causes.largest);
		if (step.ns < 1)
			continue;
		step.ns *= (double)found->elapsed_ns / sum_ns;
		vec_push(&found->steps, step);
	}
}

static int compare_stretches(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return COMPARE(a->lineage, b->lineage) ?: COMPARE(a->from_ns, b->from_ns);
}

void critical_find(struct walker *walker, uint32_t end, double *site_ns,
		   struct critical_path *found, struct path *path)
{
	const struct ledger *ledger = walker->ledger;
	const struct lineage *life = &ledger->cast.lineages.items[end];
	struct tracer tracer = { ledger, .path = path };
	int64_t from_ns = MAX(life->start_ns, ledger->view->from_ns);
	double running_ns = 0;

	walker->visitor = (struct walk_visitor){ add_cause, add_stretch, add_detour, &tracer };
	walker->steps_left = MAX_STEPS;
	found->elapsed_ns = (int64_t)walk_stretch(
		walker, end, from_ns, MAX(MIN(life->end_ns, ledger->view->to_ns), from_ns));
	found->estimated = tracer.estimated || walker->steps_left <= 0;
	vec_each(site, &ledger->sites)
		running_ns += site->reason == REASON_NONE ? site->ns : 0;
	found->busy_cpus = running_ns / (double)MAX(found->elapsed_ns, 1);
	list_steps(&tracer, site_ns, found);
	if (path)
		vec_sort(&path->stretches, compare_stretches);
	intern_free(&tracer.keys);
	vec_free(&tracer.processes);
}
