#include "runtimes/runtimes.h"

#include "runtimes/go/callers.h"
#include "runtimes/go/go.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/jit/jit.h"
#include "runtimes/python/python.h"
#include "runtimes/v8/v8.h"

/* A version has the runtime's place in its set above these bits. */
#define FUNCTION_BITS 56

static const struct runtime *const known[] = { &go_runtime,	    &hotspot_runtime,
					       &python_runtime,	    &goroutine_runtime,
					       &go_callers_runtime, &v8_runtime,
					       &jit_runtime };

static bool has(const struct runtimes *set, const struct runtime *runtime)
{
	vec_each(found, &set->found) {
		if (found->runtime == runtime)
			return true;
	}
	return false;
}

static void add(struct runtimes *set, const struct runtime *runtime, void *state)
{
	if (state)
		vec_push(&set->found, (struct found_runtime){ runtime, state });
}

void runtimes_detect_in_file(struct runtimes *set, struct file *file, const struct image *image,
			     int fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i]->detect_in_file && !has(set, known[i]))
			add(set, known[i], known[i]->detect_in_file(file, image, fd));
	}
}

void runtimes_detect_in_process(struct runtimes *set, struct runtime_host *host)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i]->detect_in_process && !has(set, known[i]))
			add(set, known[i], known[i]->detect_in_process(host));
	}
}

const struct runtime *runtimes_claim_file(const char *path, struct file *file,
					  const struct image *image)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i]->claims_file && known[i]->claims_file(path, file, image))
			return known[i];
	}
	return NULL;
}

static void add_tag(struct managed_description *description)
{
	uint64_t hash = description->kind;

	for (size_t i = 0; i < ARRAY_SIZE(description->room); i++)
		hash = managed_mix(hash, description->room[i]);
	description->tag = (uint32_t)hash | 1;
}

bool runtimes_describe_file(const struct loaded_file *program,
			    struct managed_description *description)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		memset(description, 0, sizeof(*description));
		if (!known[i]->describe_file || !known[i]->describe_file(program, description))
			continue;
		add_tag(description);
		return true;
	}
	return false;
}

bool runtimes_describe(struct runtimes *set, struct managed_description *description)
{
	vec_each(found, &set->found) {
		memset(description, 0, sizeof(*description));
		if (!found->runtime->describe ||
		    !found->runtime->describe(found->state, description))
			continue;
		add_tag(description);
		return true;
	}
	return false;
}

struct managed_stack *runtimes_read_waiting(struct runtimes *set,
					    const struct user_snapshot *snapshot)
{
	vec_each(found, &set->found) {
		if (found->runtime->read_waiting)
			return found->runtime->read_waiting(found->state, snapshot);
	}
	return NULL;
}

void runtimes_leave(struct runtimes *set)
{
	vec_each(found, &set->found) {
		if (found->runtime->leave)
			found->runtime->leave(found->state);
	}
}

void runtimes_free(struct runtimes *set)
{
	vec_each(found, &set->found)
		found->runtime->free(found->state);
	vec_free(&set->found);
}

bool runtimes_rule(struct runtimes *set, uint64_t address, bool is_caller,
		   const struct code_window *code, struct rule *rule)
{
	vec_each(found, &set->found) {
		if (found->runtime->rule &&
		    found->runtime->rule(found->state, address, is_caller, code, rule))
			return true;
	}
	return false;
}

bool runtimes_omit_frame_pointers(const struct runtimes *set)
{
	vec_each(found, &set->found) {
		if (found->runtime->omits_frame_pointers)
			return true;
	}
	return false;
}

bool runtimes_want_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i]->wants_file && known[i]->wants_file(path))
			return true;
	}
	return false;
}

void runtimes_use_file(struct runtimes *set, const char *path, int fd)
{
	vec_each(found, &set->found) {
		if (found->runtime->wants_file && found->runtime->wants_file(path))
			found->runtime->use_file(found->state, fd);
	}
}

/* In the order of `known`, so that a perf map names only what its runtime has not. */
void runtimes_expand(struct runtimes *set, const struct user_snapshot *snapshot,
		     struct merged_stack *stack)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		vec_each(found, &set->found) {
			if (found->runtime != known[i] || !known[i]->expand)
				continue;
			known[i]->expand(found->state, snapshot, stack);
			vec_each(frame, &stack->frames)
				if (frame->function && !frame->runtime)
					frame->runtime = known[i];
		}
	}
}

bool runtimes_poll_tasks(struct runtimes *set, const struct task_walker *walker,
			 struct task_poll *poll)
{
	vec_each(found, &set->found) {
		if (found->runtime->poll_tasks &&
		    found->runtime->poll_tasks(found->state, walker, poll))
			return true;
	}
	return false;
}

const char *runtimes_note(struct runtimes *set)
{
	vec_each(found, &set->found) {
		const char *note = found->runtime->note ? found->runtime->note(found->state) : NULL;

		if (note)
			return note;
	}
	return NULL;
}

uint64_t runtimes_version(const struct runtimes *set, const struct merged_frame *frame)
{
	for (uint64_t i = 0; frame->function && i < set->found.count; i++)
		if (set->found.items[i].runtime == frame->runtime)
			return i << FUNCTION_BITS | frame->function;
	return 0;
}

void runtimes_refresh(struct runtimes *set)
{
	vec_each(found, &set->found) {
		if (found->runtime->refresh)
			found->runtime->refresh(found->state);
	}
}

void runtimes_name(struct runtimes *set, uint64_t address, uint64_t version,
		   struct source_names *names)
{
	uint64_t function = version & ((1ULL << FUNCTION_BITS) - 1);

	for (size_t i = 0; i < set->found.count && !names->all.count; i++) {
		const struct found_runtime *found = &set->found.items[i];

		if (found->runtime->name && (!version || version >> FUNCTION_BITS == i))
			found->runtime->name(found->state, address, function, names);
	}
}
