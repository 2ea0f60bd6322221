/* Trails: stacks cut down to the few functions that a programmer would know them by, leaf first. */
#pragma once

#include "analysis/roles.h"

#define TRAIL_STEPS 10
#define EMPTY_TRAIL 0

/* One function of a stack: a frame's own, or for `nth` above 0, one that is inlined into it. */
struct step {
	uint32_t frame;
	uint16_t nth;
	uint16_t role;
};

struct trail {
	uint32_t count;
	uint32_t steps[TRAIL_STEPS]; /* numbers in trails.steps */
};

struct trails {
	const struct recording *recording;
	bool lines;	     /* two lines of one function are two steps */
	struct intern texts; /* a step is known by its text, and has that text's number */
	VEC(struct step) steps;
	VEC(struct id_range) of_frames; /* in frame_steps */
	VEC(uint32_t) frame_steps;
	struct intern all;
	VEC(uint32_t) of_stacks;
};

/* The heaviest way through many trails. Unlike a trail, it needs only the recording to be read. */
struct route {
	uint32_t count;
	struct step steps[TRAIL_STEPS];
	float shares[TRAIL_STEPS]; /* of all the trails' weight where they part ways, and else 0 */
};

struct weighted_trail {
	uint32_t trail;
	double weight;
	uint32_t skipped; /* how many of its innermost steps a route leaves out */
};

typedef VEC(struct weighted_trail) trail_list;

void trails_init(struct trails *trails, const struct recording *recording, bool lines);
void trails_free(struct trails *trails);

uint32_t trails_of_stack(struct trails *trails, uint32_t stack);
/* Follows the heaviest caller at each step. It leaves in the list only the trails that it took. */
struct route trails_route(const struct trails *trails, trail_list *list);

struct route trails_route_of_one(const struct trails *trails, uint32_t trail);
/* Like trails_route, but from the first function of the program's own, where a trail has one. */
struct route trails_route_of_own(const struct trails *trails, const trail_list *list);
/*
 * Finds the innermost function that has a third of the list's weight under it, and takes those
 * trails out. Gives the route from that function outwards, and returns their weight.
 */
double trails_take_function(const struct trails *trails, trail_list *list, struct route *route);

static inline const struct trail *trails_get(const struct trails *trails, uint32_t trail)
{
	return intern_key(&trails->all, trail);
}

/*
 * Given the role of each function of a stack from its leaf, picks the places of those in its trail.
 * It changes the roles. A managed stack has names in a runtime's language.
 */
size_t trail_pick(uint8_t *roles, size_t count, bool managed, size_t picked[TRAIL_STEPS]);
