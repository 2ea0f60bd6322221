#include "analysis/cast.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/search.h"

struct tid_use {
	uint32_t part;
	uint32_t tid;
	int64_t start_ns;
	uint32_t thread;
};

static int compare_uses(const void *left, const void *right)
{
	const struct tid_use *a = left, *b = right;

	return COMPARE(a->part, b->part) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns);
}

uint32_t cast_thread_with(const struct cast *cast, uint32_t part, uint32_t tid, int64_t at_ns)
{
	struct tid_use wanted = { part, tid, .start_ns = at_ns };
	size_t past = SEARCH_FIRST(i, cast->recording->threads.count,
				   compare_uses(&cast->tids[i], &wanted) > 0);
	const struct tid_use *use = past ? &cast->tids[past - 1] : NULL;

	return tid && use && use->part == part && use->tid == tid ? use->thread : NO_THREAD;
}

/* Format version 1 has no creators, but knows each process's parent. */
static uint32_t find_creator(const struct cast *cast, const struct thread *thread)
{
	uint32_t tid = thread->creator_tid
			       ?: thread->tid == thread->pid ? thread->parent_pid
							     : thread->pid;
	uint32_t creator = cast_thread_with(cast, thread->part, tid, thread->start_ns);

	return creator == NO_THREAD ? NO_LINEAGE : cast->lineage_of[creator];
}

static void trace_lineages(struct cast *cast)
{
	const struct recording *recording = cast->recording;
	cleanup(intern_free) struct intern identities = { 0 };

	for (uint32_t i = 0; i < recording->threads.count; i++) {
		const struct thread *thread = &recording->threads.items[i];
		int64_t offset_ns = recording_part_of(recording, i)->offset_ns;
		uint32_t id = cast->lineage_of[i] = recording_identify(recording, i, &identities);

		if (id == cast->lineages.count)
			vec_push(&cast->lineages, (struct lineage){ .start_ns = INT64_MAX });

		struct lineage *lineage = vec_at(&cast->lineages, id);

		if (offset_ns + thread->start_ns < lineage->start_ns) {
			lineage->start_ns = offset_ns + thread->start_ns;
			lineage->first = i;
		}
		if (offset_ns + thread->last.at_ns >= lineage->end_ns) {
			lineage->end_ns = offset_ns + thread->last.at_ns;
			lineage->last = i;
		}
		cast->tids[i] = (struct tid_use){ thread->part, thread->tid, thread->start_ns, i };
	}
	qsort(cast->tids, recording->threads.count, sizeof(*cast->tids), compare_uses);
	vec_each(lineage, &cast->lineages)
		lineage->creator = find_creator(cast, &recording->threads.items[lineage->first]);
}

/* "worker-12" gives "worker-*". */
static uint32_t add_pattern(struct intern *patterns, const char *name)
{
	autovec struct buffer pattern = { 0 };

	for (const uint8_t *at = (const uint8_t *)name; *at; at++)
		if (!isdigit(at[0]) || !isdigit(at[1]))
			vec_push(&pattern, isdigit(*at) ? '*' : *at);
	vec_push(&pattern, 0);
	return intern_string(patterns, (const char *)pattern.items);
}

/* A name that shares its pattern with no other stays as it is. */
static void form_groups(struct cast *cast)
{
	const struct recording *recording = cast->recording;
	cleanup(intern_free) struct intern patterns = { 0 };
	autovec VEC(const char *) only_names = { 0 };
	autovec VEC(uint32_t) names = { 0 }, pattern_of = { 0 };

	vec_each(thread, &recording->threads)
		vec_push(&names, thread->last.name);
	for (size_t i = NO_ALIAS + 1; i < recording->aliases.count; i++)
		vec_push(&names, recording->aliases.items[i].name);
	vec_each(string, &names) {
		const char *name = recording_text(recording, *string);
		uint32_t id = *vec_push(&pattern_of, add_pattern(&patterns, name));

		if (id == only_names.count)
			vec_push(&only_names, name);
		else if (*vec_at(&only_names, id) != name)
			only_names.items[id] = NULL;
	}
	for (size_t i = 0; i < names.count; i++) {
		uint32_t id = *vec_at(&pattern_of, i);

		cast->group_of_name[names.items[i]] = intern_string(
			&cast->groups, *vec_at(&only_names, id) ?: intern_text(&patterns, id));
	}
	for (size_t i = 0; i < recording->threads.count; i++)
		cast->group_of[i] = cast->group_of_name[recording->threads.items[i].last.name];
}

void cast_init(struct cast *cast, const struct recording *recording)
{
	size_t threads = recording->threads.count;

	*cast = (struct cast){
		recording,
		.lineage_of = xcalloc(threads, sizeof(*cast->lineage_of)),
		.group_of = xcalloc(threads, sizeof(*cast->group_of)),
		.group_of_name =
			xcalloc(intern_count(&recording->strings), sizeof(*cast->group_of_name)),
		.tids = xcalloc(threads, sizeof(*cast->tids)),
	};
	trace_lineages(cast);
	form_groups(cast);
}

void cast_free(struct cast *cast)
{
	vec_free(&cast->lineages);
	intern_free(&cast->groups);
	free(take(cast->lineage_of));
	free(take(cast->group_of));
	free(take(cast->group_of_name));
	free(take(cast->tids));
}
