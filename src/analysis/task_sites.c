#include "analysis/task_sites.h"

#include "profile/spans.h"

#define SOLE_OBJECT_SHARE 0.95

struct gathered {
	struct task_site site;
	struct task_census census;
	VEC(uint32_t) kinds;
};

struct gatherer {
	const struct recording *recording;
	const struct task_judge *judge;
	bool hide_idle;
	struct task_findings *findings;
	struct task_census census;
	struct trails trails;
	struct intern keys;
	struct intern pids;
	VEC(struct gathered) sites;
	uint32_t *site_of; /* by kind, plus 1 */
	double *kind_ns;
};

static uint32_t open_site(struct gatherer *gatherer, const struct span *span)
{
	const struct task_sample *tasks = span->tasks;
	const struct thread *thread = &gatherer->recording->threads.items[tasks->thread];
	const struct task_stack *stack = &gatherer->judge->stacks[tasks->kind];
	uint32_t key[] = {
		thread->last.name, tasks->reason, stack->wait,
		tasks->state,	   span->idle,	  trails_of_stack(&gatherer->trails, tasks->stack),
	};
	uint32_t id = intern_add(&gatherer->keys, key, sizeof(key));
	struct gathered *gathered = vec_at(&gatherer->sites, id);

	if (!gathered->kinds.count)
		gathered->site = (struct task_site){ thread->last.name, tasks->reason, stack->wait,
						     tasks->state, .idle = span->idle };
	vec_push(&gathered->kinds, tasks->kind);
	intern_add(&gatherer->pids, &thread->pid, sizeof(thread->pid));
	return id;
}

static void add_span(void *context, const struct span *span)
{
	struct gatherer *gatherer = context;
	const struct task_sample *tasks = span->tasks;
	uint32_t *known = &gatherer->site_of[tasks->kind];

	task_census_add(&gatherer->census, tasks);
	if (span->idle && gatherer->hide_idle) {
		gatherer->findings->hidden_ns += span->ns;
		return;
	}
	if (!*known)
		*known = open_site(gatherer, span) + 1;

	struct gathered *gathered = &gatherer->sites.items[*known - 1];

	task_census_add(&gathered->census, tasks);
	gathered->site.ns += span->ns;
	gathered->site.seen += (double)tasks->count;
	gathered->site.arrived += (double)tasks->arrived;
	gatherer->kind_ns[tasks->kind] += span->ns;
	gatherer->findings->ns += span->ns;
	gatherer->findings->idle_ns += span->idle ? span->ns : 0;
}

/* The runtime's way of parking is the same for all, and the reason says as much. */
static struct route from_the_call(struct route route)
{
	uint32_t own = 0;

	while (own < route.count && route.steps[own].role != ROLE_OWN)
		own++;
	if (own == route.count || own < 2)
		return route;
	route.count -= own - 1;
	memmove(route.steps, route.steps + own - 1, route.count * sizeof(*route.steps));
	return route;
}

static double object_ns(const struct gatherer *gatherer, const struct gathered *gathered,
			uint32_t object)
{
	const struct recording *recording = gatherer->recording;
	double ns = 0;

	vec_each(kind, &gathered->kinds)
		if (recording_object(recording, recording_task_kind(recording, *kind)->object)
			    ->name == recording_object(recording, object)->name)
			ns += gatherer->kind_ns[*kind];
	return ns;
}

/* The kind with the most time speaks for the site. */
static struct task_site describe(struct gatherer *gatherer, const struct gathered *gathered)
{
	struct trails *trails = &gatherer->trails;
	struct task_site site = gathered->site;
	uint32_t largest = gathered->kinds.items[0];

	vec_each(kind, &gathered->kinds)
		if (gatherer->kind_ns[*kind] > gatherer->kind_ns[largest])
			largest = *kind;

	const struct task_kind *kind = recording_task_kind(gatherer->recording, largest);

	site.why = gatherer->judge->verdicts[largest].why;
	site.most = gathered->census.most;
	site.stack =
		from_the_call(trails_route_of_one(trails, trails_of_stack(trails, kind->stack)));
	site.creator = trails_route_of_one(trails, trails_of_stack(trails, kind->creator));
	site.creator.count = MIN(site.creator.count, 1);
	if (object_ns(gatherer, gathered, kind->object) >= SOLE_OBJECT_SHARE * site.ns)
		site.object = kind->object;
	return site;
}

static int compare_sites(const void *left, const void *right)
{
	const struct gathered *a = left, *b = right;

	return COMPARE(b->site.ns, a->site.ns) ?: COMPARE(a->kinds.items[0], b->kinds.items[0]);
}

static void list_sites(struct gatherer *gatherer, struct task_findings *findings)
{
	size_t idle_sites = 0;

	vec_sort(&gatherer->sites, compare_sites);
	vec_each(gathered, &gatherer->sites) {
		/* Idle sites are the largest, and must not crowd out the others. */
		if (findings->sites.count < MAX_TASK_SITES &&
		    (!gathered->site.idle || idle_sites++ < MAX_TASK_SITES / 2))
			vec_push(&findings->sites, describe(gatherer, gathered));
		vec_free(&gathered->kinds);
	}
	findings->site_count = gatherer->sites.count;
	findings->processes = intern_count(&gatherer->pids);
	findings->most = gatherer->census.most;
}

struct error *task_sites_find(const struct profile *profile, const struct task_judge *judge,
			      const struct view *view, struct task_findings *findings)
{
	uint32_t kinds = intern_count(&profile->recording->task_kinds);

	if (!kinds || view->critical_path || view_filters_waits(view))
		return NULL;

	autofree uint32_t *site_of = xcalloc(kinds, sizeof(*site_of));
	autofree double *kind_ns = xcalloc(kinds, sizeof(*kind_ns));
	struct gatherer gatherer = { profile->recording, judge,
				     view->hide_idle,	 findings,
				     .site_of = site_of, .kind_ns = kind_ns };
	struct view of_tasks = *view;

	of_tasks.tasks = true;
	of_tasks.hide_idle = false;
	trails_init(&gatherer.trails, profile->recording, view->lines);

	struct error *error = spans_each(profile, &of_tasks, add_span, &gatherer);

	list_sites(&gatherer, findings);
	trails_free(&gatherer.trails);
	intern_free(&gatherer.keys);
	intern_free(&gatherer.pids);
	vec_free(&gatherer.sites);
	return error;
}
