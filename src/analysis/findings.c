#include "analysis/findings.h"

static void site_free(struct site *site)
{
	vec_free(&site->objects.largest);
	vec_free(&site->causes.largest);
}

void findings_free(struct findings *findings)
{
	vec_each(site, &findings->sites)
		site_free(site);
	vec_each(site, &findings->running)
		site_free(site);
	vec_each(stall, &findings->stalls)
		vec_free(&stall->causes.largest);
	vec_each(deadlock, &findings->deadlocks)
		vec_free(&deadlock->cycle);
	vec_each(step, &findings->path.steps)
		vec_free(&step->causes.largest);
	intern_free(&findings->groups);
	vec_free(&findings->sites);
	vec_free(&findings->running);
	vec_free(&findings->tasks.sites);
	vec_free(&findings->edges);
	vec_free(&findings->stuck);
	vec_free(&findings->stalls);
	vec_free(&findings->deadlocks);
	vec_free(&findings->objects.largest);
	vec_free(&findings->path.steps);
}
