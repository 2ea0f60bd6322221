/* Stacks cut down to the few frames that a programmer would know them by, leaf first. */
#pragma once

#include "recording/recording.h"

#define TRAIL_FRAMES 8
#define EMPTY_TRAIL 0

struct trail {
	uint32_t count;
	uint32_t names[TRAIL_FRAMES];
};

struct trails {
	const struct recording *recording;
	struct intern names;
	struct intern all;
	VEC(uint32_t) of_stacks;
	VEC(struct trail_frame {
		bool known;
		uint8_t use;
		uint32_t name;
	}) frames;
};

struct weighted_trail {
	uint32_t trail;
	double weight;
};

typedef VEC(struct weighted_trail) trail_list;

void trails_init(struct trails *trails, const struct recording *recording);
uint32_t trails_of_stack(struct trails *trails, uint32_t stack);

static inline const struct trail *trails_get(const struct trails *trails, uint32_t trail)
{
	return intern_key(&trails->all, trail);
}

/*
 * Follows the heaviest caller at each step: "read < fetch < serve (61%) < main". The share marks
 * where the trails first part ways. It reorders the list. NULL if there is nothing to say.
 */
char *trails_describe(const struct trails *trails, trail_list *list);
void trails_free(struct trails *trails);
