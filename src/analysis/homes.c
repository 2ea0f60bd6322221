/*
 * A worker's loop calls one function to get work and another to do it, so the two stacks part ways
 * at two calls in one function: a fork. Threads with different jobs part ways at one indirect call,
 * in the code that starts them, and that is no fork.
 */
#include "analysis/homes.h"

#include "analysis/roles.h"

#define MAX_FORKS (1U << 18)
/* Of a stack's own functions, so many of the innermost are looked at. */
#define MAX_LEVELS 64

/* A frame of the program's own in a haunt's stack. */
struct level {
	uint64_t function_path;
	uint64_t call_path;
	uint32_t depth; /* how many of the program's functions lie from here to the wait */
};

struct fork_key {
	uint32_t pid;
	uint32_t group;
	uint64_t function_path;
};

struct fork {
	struct level home; /* the shallowest under this function */
	bool takes_work;   /* the function itself does */
};

struct finder {
	struct habits *habits;
	const struct traits *traits;
	uint8_t *own_counts; /* by frame: 1 more than its functions that are the program's; or 0 */
	struct intern keys;
	VEC(struct fork) forks;
};

bool haunt_can_be_home(const struct haunt *haunt)
{
	return (haunt->revisited || haunt->occupied) && haunt->for_work_ns > haunt->ns / 2 &&
	       !haunt_is_scarce(haunt);
}

/* Stripped code counts as the program's, if it is known where its functions start. */
static uint32_t count_own(struct finder *finder, uint32_t stack)
{
	const struct recording *recording = finder->habits->recording;
	const struct frame *frame = recording_leaf(recording, stack);
	uint8_t *known = &finder->own_counts[recording->stacks.items[stack].frame];

	if (*known)
		return *known - 1U;
	*known = 1;
	if (!frame->name_count)
		*known += frame->kind == FRAME_USER && frame->function_start &&
			  role_of(recording, frame, 0) == ROLE_UNNAMED;
	for (uint32_t nth = 0; nth < frame->name_count && *known < UINT8_MAX; nth++)
		*known += role_of(recording, frame, nth) == ROLE_OWN;
	return *known - 1U;
}

/* Innermost first. */
static size_t list_levels(struct finder *finder, uint32_t stack, struct level levels[MAX_LEVELS])
{
	const struct habits *habits = finder->habits;
	bool interpreted = finder->traits[stack].bits & TRAIT_INTERPRETED;
	uint32_t depth = 0;
	size_t count = 0;

	for (; stack && count < MAX_LEVELS; stack = recording_caller(habits->recording, stack)) {
		if (interpreted && recording_leaf(habits->recording, stack)->kind != FRAME_JIT)
			continue;

		uint32_t own = count_own(finder, stack);

		depth += own;
		if (own)
			levels[count++] = (struct level){ habits_function_path(habits, stack),
							  habits->paths[stack], depth };
	}
	return count;
}

/* A forked child has its parent's frames under its own, so each process has its own forks. */
static struct fork *fork_at(struct finder *finder, const struct visit *visit,
			    const struct level *level, bool add)
{
	const struct habits *habits = finder->habits;
	struct fork_key key = { habits->recording->threads.items[visit->thread].pid,
				habits->cast.group_of[visit->thread], level->function_path };
	uint32_t id = add && finder->forks.count < MAX_FORKS
			      ? intern_add(&finder->keys, &key, sizeof(key))
			      : intern_find(&finder->keys, &key, sizeof(key));

	return id == INTERN_NONE ? NULL : vec_at(&finder->forks, id);
}

static void add_home(struct finder *finder, const struct visit *visit, const struct haunt *haunt)
{
	struct level levels[MAX_LEVELS];
	size_t count = list_levels(finder, haunt->stack, levels);

	for (size_t i = 0; i < count; i++) {
		struct fork *fork = fork_at(finder, visit, &levels[i], true);

		if (!fork)
			return;
		if (!fork->home.depth || levels[i].depth < fork->home.depth)
			fork->home = levels[i];
		fork->takes_work |= !i && haunt->takes_work;
	}
}

static void compare_with_homes(struct finder *finder, struct visit *visit,
			       const struct haunt *haunt)
{
	struct level levels[MAX_LEVELS];
	size_t count = list_levels(finder, haunt->stack, levels);

	for (size_t i = 0; i < count; i++) {
		const struct fork *fork = fork_at(finder, visit, &levels[i], false);

		if (!fork || fork->home.call_path == levels[i].call_path)
			continue;
		visit->inside_work |= levels[i].depth > fork->home.depth;
		visit->behind_taker |= !i && haunt->mutex && fork->takes_work &&
				       levels[i].depth <= fork->home.depth;
	}
}

void homes_find(struct habits *habits, const struct traits *traits)
{
	autofree uint8_t *own_counts = xcalloc(habits->recording->frames.count, 1);
	struct finder finder = { habits, traits, .own_counts = own_counts };

	vec_each(visit, &habits->visits)
		if (visit->waited && haunt_can_be_home(vec_at(&habits->haunts, visit->haunt)))
			add_home(&finder, visit, vec_at(&habits->haunts, visit->haunt));
	vec_each(visit, &habits->visits)
		if (visit->waited)
			compare_with_homes(&finder, visit, vec_at(&habits->haunts, visit->haunt));
	intern_free(&finder.keys);
	vec_free(&finder.forks);
}
