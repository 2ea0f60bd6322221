#include "export/route_text.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "export/brief.h"
#include "profile/labels.h"

char *step_text(const struct recording *recording, struct step step, bool lines)
{
	return frame_text(recording, &recording->frames.items[step.frame], step.nth, lines);
}

/* Frees the name. */
static char *with_share(char *name, double share)
{
	autofree char *bare = name;

	return share > 0 ? xasprintf("%s (%s)", bare, units_share(share, 1).text) : take(bare);
}

/* `shown` has a bit for each step. One ".." stands for each gap between them. */
static char *join_steps(char *const *names, uint32_t count, uint32_t shown, const char *joint)
{
	struct buffer text = { 0 };

	for (uint32_t i = 0; i < count && shown >> i; i++) {
		const char *name = shown & 1U << i ? names[i] : "..";

		if (i && !(shown & 3U << (i - 1)))
			continue;
		buffer_add(&text, joint, i ? strlen(joint) : 0);
		buffer_add(&text, name, strlen(name));
	}
	buffer_add(&text, "", 1);
	return (char *)text.items;
}

static void free_names(char **names, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		free(names[i]);
}

char *route_text(const struct recording *recording, const struct route *route, bool lines)
{
	char *names[TRAIL_STEPS];

	for (uint32_t i = 0; i < route->count; i++)
		names[i] =
			with_share(step_text(recording, route->steps[i], lines), route->shares[i]);

	char *text = join_steps(names, route->count, UINT32_MAX, ROUTE_JOINT);

	free_names(names, route->count);
	return text;
}

/* The innermost is often a wrapper, and the one above it a second. */
#define KEPT_STEPS 3

static uint32_t steps_in_role(const struct route *route, enum role role, uint32_t most)
{
	uint32_t steps = 0;

	for (uint32_t i = 0; i < route->count; i++) {
		if (route->steps[i].role == role && most) {
			steps |= 1U << i;
			most--;
		}
	}
	return steps;
}

char *route_brief(const struct recording *recording, const struct route *route, bool lines,
		  const char *joint, size_t columns, size_t name_columns)
{
	/* Addresses without names are not worth any more room. */
	static const enum role by_worth[] = { ROLE_OWN, ROLE_LIBRARY, ROLE_KERNEL };
	uint32_t shown = 1 | (steps_in_role(route, ROLE_OWN, KEPT_STEPS)
				      ?: steps_in_role(route, ROLE_LIBRARY, KEPT_STEPS)
				      ?: steps_in_role(route, ROLE_UNNAMED, 1));
	char *names[TRAIL_STEPS];

	for (uint32_t i = 0; i < route->count; i++) {
		autofree char *name = step_text(recording, route->steps[i], lines);

		names[i] = with_share(brief_function(name, name_columns), route->shares[i]);
	}
	for (size_t worth = 0; worth < ARRAY_SIZE(by_worth); worth++) {
		for (uint32_t i = 0; i < route->count; i++) {
			if (route->steps[i].role != by_worth[worth] || shown & 1U << i)
				continue;

			autofree char *longer =
				join_steps(names, route->count, shown | 1U << i, joint);

			if (text_columns(longer) > columns)
				break;
			shown |= 1U << i;
		}
	}

	char *text = join_steps(names, route->count, shown, joint);

	free_names(names, route->count);
	return text;
}
