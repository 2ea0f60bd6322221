#include "analysis/trail.h"

#include "profile/labels.h"

#define AGREED_SHARE 0.9
/* Of the library functions under the program's own code, so many innermost and outermost show. */
#define INNER_LIBRARY_STEPS 1
#define OUTER_LIBRARY_STEPS 2

struct picker {
	const uint8_t *roles;
	size_t *picked;
	size_t count;
};

static size_t count_role(const uint8_t *roles, size_t end, enum role role)
{
	size_t count = 0;

	for (size_t i = 0; i < end; i++)
		count += roles[i] == role;
	return count;
}

/* Picks the functions of one role before `end`, but leaves out `skipped` after the first `kept`. */
static void pick_role(struct picker *picker, size_t end, enum role role, size_t kept,
		      size_t skipped)
{
	for (size_t i = 0, seen = 0; i < end && picker->count < TRAIL_STEPS; i++) {
		if (picker->roles[i] != role)
			continue;
		if (seen < kept || seen >= kept + skipped)
			picker->picked[picker->count++] = i;
		seen++;
	}
}

static enum role shown_as(enum role role)
{
	return role == ROLE_STANDARD || role == ROLE_RUNTIME ? ROLE_LIBRARY : role;
}

/*
 * Of a wait in a standard library, the function that was called says most: Queue.get, and not the
 * condition, the lock and the call into the C library that it comes down to.
 */
static void start_at_standard_call(uint8_t *roles, size_t count)
{
	size_t end = 0, called = 0;

	for (; end < count && roles[end] != ROLE_OWN && roles[end] != ROLE_LIBRARY; end++)
		if (roles[end] == ROLE_STANDARD)
			called = end;
	if (!called || !(memchr(roles, ROLE_CALL, called) || memchr(roles, ROLE_KERNEL, called)))
		return;
	/* A pool's spare worker has no caller outside the standard library. */
	if (end == count)
		called = (size_t)((uint8_t *)memchr(roles, ROLE_STANDARD, count) - roles);
	memset(roles, ROLE_PLUMBING, called);
}

/* The call into the C library, the ends of any other library, and then the program's own code. */
size_t trail_pick(uint8_t *roles, size_t count, bool managed, size_t picked[TRAIL_STEPS])
{
	start_at_standard_call(roles, count);
	for (size_t i = 0; i < count; i++)
		roles[i] = managed && roles[i] == ROLE_RUNTIME ? ROLE_UNNAMED : shown_as(roles[i]);

	const uint8_t *own = count ? memchr(roles, ROLE_OWN, count) : NULL;
	size_t own_from = own ? (size_t)(own - roles) : count;
	size_t in_libraries = count_role(roles, own_from, ROLE_LIBRARY);
	struct picker picker = { roles, picked, 0 };

	for (size_t i = 0; i < count && roles[i] != ROLE_OWN && roles[i] != ROLE_LIBRARY &&
			   roles[i] != ROLE_UNNAMED;
	     i++) {
		if (roles[i] == ROLE_CALL) {
			picked[0] = i;
			picker.count = 1;
		}
	}
	if (own) {
		pick_role(&picker, own_from, ROLE_LIBRARY, INNER_LIBRARY_STEPS,
			  minus_or_zero(in_libraries, INNER_LIBRARY_STEPS + OUTER_LIBRARY_STEPS));
		pick_role(&picker, count, ROLE_OWN, 0, 0);
	} else if (in_libraries || count_role(roles, count, ROLE_UNNAMED)) {
		pick_role(&picker, count, in_libraries ? ROLE_LIBRARY : ROLE_UNNAMED, 0, 0);
	} else if (!picker.count) {
		pick_role(&picker, count, ROLE_KERNEL, 0, 0);
	}
	return picker.count;
}

/* The frame's steps, innermost first. */
static struct id_range steps_of(struct trails *trails, uint32_t index)
{
	const struct recording *recording = trails->recording;
	const struct frame *frame = &recording->frames.items[index];
	struct id_range *range = vec_at(&trails->of_frames, index);

	if (range->count)
		return *range;
	*range =
		(struct id_range){ (uint32_t)trails->frame_steps.count, MAX(frame->name_count, 1) };
	for (uint32_t nth = range->count; nth--;) {
		autofree char *text = frame_text(recording, frame, nth, trails->lines);
		enum role role = role_of(recording, frame, nth);
		autofree char *key = xasprintf("%d %s", role, text);
		uint32_t step = intern_string(&trails->texts, key);

		if (step == trails->steps.count)
			vec_push(&trails->steps, (struct step){ index, nth, role });
		vec_push(&trails->frame_steps, step);
	}
	return *range;
}

static struct trail cut_down(struct trails *trails, uint32_t stack)
{
	autovec VEC(uint32_t) steps = { 0 };
	autovec VEC(uint8_t) roles = { 0 };
	size_t picked[TRAIL_STEPS], own = 0;
	bool managed = false;

	for (; stack && own < TRAIL_STEPS; stack = recording_caller(trails->recording, stack)) {
		struct id_range range =
			steps_of(trails, trails->recording->stacks.items[stack].frame);
		const struct frame *frame = recording_leaf(trails->recording, stack);

		managed |= frame->kind == FRAME_JIT && frame->name_count;
		for (uint32_t i = range.first; i < range.first + range.count; i++) {
			uint32_t step = *vec_push(&steps, trails->frame_steps.items[i]);

			own += *vec_push(&roles, (uint8_t)trails->steps.items[step].role) ==
			       ROLE_OWN;
		}
	}

	struct trail trail = { .count = (uint32_t)trail_pick(roles.items, roles.count, managed,
							     picked) };

	for (uint32_t i = 0; i < trail.count; i++)
		trail.steps[i] = *vec_at(&steps, picked[i]);
	return trail;
}

uint32_t trails_of_stack(struct trails *trails, uint32_t stack)
{
	uint32_t *known = vec_at(&trails->of_stacks, stack);

	if (!*known) {
		struct trail trail = cut_down(trails, stack);

		*known = intern_add(&trails->all, &trail, sizeof(trail)) + 1;
	}
	return *known - 1;
}

void trails_init(struct trails *trails, const struct recording *recording, bool lines)
{
	*trails = (struct trails){ .recording = recording, .lines = lines };
	trails_of_stack(trails, EMPTY_STACK);
}

/* Keeps the trails with the heaviest step at this depth, and returns their weight. */
static double narrow(const struct trails *trails, trail_list *list, uint32_t depth, uint32_t *step)
{
	cleanup(intern_free) struct intern steps = { 0 };
	autovec VEC(double) weights = { 0 };
	double best = 0;
	size_t kept = 0;

	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);

		if (depth + each->skipped >= trail->count)
			continue;

		double *weight =
			vec_at(&weights, intern_add(&steps, &trail->steps[depth + each->skipped],
						    sizeof(*step)));

		*weight += each->weight;
		if (*weight > best) {
			best = *weight;
			*step = trail->steps[depth + each->skipped];
		}
	}
	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);

		if (depth + each->skipped < trail->count &&
		    trail->steps[depth + each->skipped] == *step)
			list->items[kept++] = *each;
	}
	list->count = kept;
	return best;
}

struct route trails_route(const struct trails *trails, trail_list *list)
{
	double total = 0, agreed = AGREED_SHARE;
	struct route route = { 0 };

	vec_each(each, list)
		total += each->weight;
	for (uint32_t step = 0; route.count < TRAIL_STEPS; route.count++) {
		double weight = narrow(trails, list, route.count, &step);

		if (weight <= 0)
			break;
		route.steps[route.count] = trails->steps.items[step];
		route.steps[route.count].role = shown_as(route.steps[route.count].role);
		if (weight < agreed * total) {
			route.shares[route.count] = (float)(weight / total);
			agreed = AGREED_SHARE / 2 * weight / total;
		}
	}
	return route;
}

struct route trails_route_of_one(const struct trails *trails, uint32_t trail)
{
	return trails_route(trails,
			    &(trail_list){ &(struct weighted_trail){ trail, .weight = 1 }, 1, 1 });
}

struct route trails_route_of_own(const struct trails *trails, const trail_list *list)
{
	autovec trail_list own = { 0 };

	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);
		struct weighted_trail *copy = vec_push(&own, *each);

		for (uint32_t i = trail->count; i--;)
			if (trails->steps.items[trail->steps[i]].role == ROLE_OWN)
				copy->skipped = i;
	}
	return trails_route(trails, &own);
}

/* Where the step first comes in the trail, or the trail's count. */
static uint32_t depth_of(const struct trail *trail, uint32_t step)
{
	uint32_t depth = 0;

	while (depth < trail->count && trail->steps[depth] != step)
		depth++;
	return depth;
}

/* UINT32_MAX if the trails are all empty. */
static uint32_t pick_function(const struct trails *trails, const trail_list *list)
{
	cleanup(intern_free) struct intern steps = { 0 };
	autovec VEC(struct under {
		uint32_t step;
		double weight;
		double depths; /* summed by weight */
	}) sums = { 0 };
	struct under best = { .step = UINT32_MAX };
	double total = 0, heaviest = 0;

	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);

		total += each->weight;
		for (uint32_t i = 0; i < trail->count; i++) {
			struct under *sum = vec_at(
				&sums, intern_add(&steps, &trail->steps[i], sizeof(uint32_t)));

			if (depth_of(trail, trail->steps[i]) < i)
				continue;
			*sum = (struct under){ trail->steps[i], sum->weight + each->weight,
					       sum->depths + i * each->weight };
			heaviest = MAX(heaviest, sum->weight);
		}
	}
	vec_each(sum, &sums)
		if (sum->weight >= MIN(total / 3, heaviest) &&
		    (best.step == UINT32_MAX ||
		     sum->depths * best.weight < best.depths * sum->weight))
			best = *sum;
	return best.step;
}

double trails_take_function(const struct trails *trails, trail_list *list, struct route *route)
{
	uint32_t step = pick_function(trails, list);
	autovec trail_list taken = { 0 };
	double weight = 0;
	size_t left = 0;

	vec_each(each, list) {
		const struct trail *trail = trails_get(trails, each->trail);
		uint32_t depth = depth_of(trail, step);

		if (depth == trail->count && step != UINT32_MAX)
			list->items[left++] = *each;
		else
			weight += vec_push(&taken, (struct weighted_trail){ each->trail,
									    each->weight, depth })
					  ->weight;
	}
	list->count = left;
	*route = trails_route(trails, &taken);
	return weight;
}

void trails_free(struct trails *trails)
{
	intern_free(&trails->texts);
	vec_free(&trails->steps);
	vec_free(&trails->of_frames);
	vec_free(&trails->frame_steps);
	intern_free(&trails->all);
	vec_free(&trails->of_stacks);
}
