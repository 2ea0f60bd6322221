#include "analysis/critical.h"

#define STEPS_WITH_CAUSES 20
/* Enough for every event of a full timeline, several times over. */
#define MAX_STEPS (8 * (int64_t)TIMELINE_MAX_EVENTS)
/* As in a profile's weights, a few samples may not stand for any amount of time. */
#define MAX_STRETCH 4
/* A process's threads die within this time of each other, unless its first one left early. */
#define DYING_NS (100 * (int64_t)NS_PER_MS)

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

/* The launched command ends with its first thread, or with the one that it left its work to. */
static uint32_t command_end(const struct cast *cast)
{
	const struct lineage *all = cast->lineages.items;
	const struct thread *threads = cast->recording->threads.items;
	uint32_t first = launched_lineage(cast), last = first;

	for (uint32_t i = 0; first != NO_LINEAGE && i < cast->lineages.count; i++)
		if (threads[all[i].last].pid == threads[all[first].last].pid &&
		    all[i].end_ns > MAX(all[last].end_ns, all[first].end_ns + DYING_NS))
			last = i;
	return last;
}

static bool has_several_runs(const struct recording *recording)
{
	const struct run_info *first = &recording->parts.items[0].info;

	vec_each(part, &recording->parts)
		if (part->info.launched_pid != first->launched_pid ||
		    part->info.boot_id != first->boot_id)
			return true;
	return false;
}

bool critical_is_hidden(const struct recording *recording)
{
	return recording_runs_tasks(recording, recording->parts.items[0].info.launched_pid);
}

struct error *critical_end(const struct cast *cast, const struct view *view, uint32_t *lineage)
{
	size_t matches = 0;

	*lineage = command_end(cast);
	if (!view->critical_path) {
		if (critical_is_hidden(cast->recording))
			*lineage = NO_LINEAGE;
		return NULL;
	}
	if (!view->threads.count && has_several_runs(cast->recording))
		return error_hint(
			error_new("--critical-path: the recordings are of different runs"),
			"Report on one run at a time, or compare two with offcpu diff.");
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

struct error *critical_check(const struct recording *recording, const struct view *view)
{
	if (!view->critical_path)
		return NULL;

	cleanup(cast_free) struct cast cast;
	uint32_t end;

	cast_init(&cast, recording);
	return critical_end(&cast, view, &end);
}

/* One lineage's time on the path. */
struct lineage_part {
	double passed_ns; /* its stretches */
	double detours_ns;
	double exact_ns;
	double estimated_ns;
};

struct process_part {
	struct path_step step;
	struct blame blame;
};

struct tracer {
	const struct ledger *ledger;
	struct intern keys;
	VEC(struct process_part) processes;
	struct lineage_part *lineages;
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
	struct lineage_part *part = &((struct tracer *)context)->lineages[lineage];

	*(sampled ? &part->estimated_ns : &part->exact_ns) += ns;
	blame_add(&process_of(context, lineage)->blame, lineage, event, ns, sampled);
}

static void add_stretch(void *context, struct stretch stretch)
{
	struct tracer *tracer = context;
	struct path_step *step = &process_of(tracer, stretch.lineage)->step;
	double ns = stretch.scale * (double)(stretch.to_ns - stretch.from_ns);

	tracer->lineages[stretch.lineage].passed_ns += ns;
	step->ns += ns;
	step->start_ns = MIN(step->start_ns, stretch.from_ns);
	step->end_ns = MAX(step->end_ns, stretch.to_ns);
	if (tracer->path)
		vec_push(&tracer->path->stretches, stretch);
}

static void add_detour(void *context, uint32_t lineage, double ns)
{
	struct tracer *tracer = context;

	process_of(tracer, lineage)->step.ns -= ns;
	tracer->lineages[lineage].detours_ns += ns;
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
	const struct recording *recording = tracer->ledger->recording;
	double sum_ns = 0;

	vec_sort(&tracer->processes, compare_processes);
	vec_each(process, &tracer->processes)
		sum_ns += MAX(process->step.ns, 0);
	vec_each(process, &tracer->processes) {
		struct path_step step = process->step;

		process->blame.walked_ns = step.ns;
		step.causes = blame_causes(&process->blame, tracer->ledger, site_ns);
		step.runs_tasks =
			found->steps.count < STEPS_WITH_CAUSES && step.ns >= 1 &&
			recording_runs_tasks(recording, recording->threads.items[step.thread].pid);
		if (found->steps.count >= STEPS_WITH_CAUSES || step.ns < 1 || step.runs_tasks)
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

/* The walk knows each lineage's time far better than the few samples that fall on the path do. */
static void fit_lineages(const struct tracer *tracer, struct path *path)
{
	const struct cast *cast = &tracer->ledger->cast;

	path->fits = xcalloc(cast->lineages.count, sizeof(*path->fits));
	for (size_t i = 0; i < cast->lineages.count; i++) {
		const struct lineage_part *part = &tracer->lineages[i];
		double left_ns = MAX(part->passed_ns - part->detours_ns - part->exact_ns, 0);
		double sampled_ns = MIN(left_ns, MAX_STRETCH * part->estimated_ns);

		if (part->passed_ns > 0)
			path->fits[i] = (struct path_fit){
				.on_path = true,
				.thread = cast->lineages.items[i].last,
				.scale = sampled_ns > 0 ? sampled_ns / part->estimated_ns : 0,
				.unsampled = (left_ns - sampled_ns) / part->passed_ns,
			};
	}
}

/* A command's path reaches back to its launch, whichever of its threads ends it. */
static int64_t path_start_ns(const struct cast *cast, uint32_t end)
{
	return cast->lineages.items[end == command_end(cast) ? launched_lineage(cast) : end]
		.start_ns;
}

void critical_find(struct walker *walker, uint32_t end, double *site_ns,
		   struct critical_path *found, struct path *path)
{
	const struct ledger *ledger = walker->ledger;
	const struct lineage *life = &ledger->cast.lineages.items[end];
	autofree struct lineage_part *lineages =
		xcalloc(ledger->cast.lineages.count, sizeof(*lineages));
	struct tracer tracer = { ledger, .lineages = lineages, .path = path };
	int64_t from_ns = MAX(path_start_ns(&ledger->cast, end), ledger->view->from_ns);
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
	if (path) {
		vec_sort(&path->stretches, compare_stretches);
		fit_lineages(&tracer, path);
		path->end = life->last;
		path->elapsed_ns = found->elapsed_ns;
		path->sampled = found->estimated;
	}
	intern_free(&tracer.keys);
	vec_free(&tracer.processes);
}
