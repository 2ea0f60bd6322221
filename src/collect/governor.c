#include "collect/governor.h"

#define BEHIND 0.4
/* Well above what one tick brings to a reader that keeps up. */
#define NEARLY_EMPTY 0.2
#define HALVINGS_WHEN_FULL 3
/* Records from before a change keep coming for this long. */
#define EFFECT_NS (60 * NS_PER_MS)
#define CALM_NS NS_PER_S

static bool change(struct governor *governor, uint64_t now_ns, double fullness, uint32_t halvings)
{
	*governor = (struct governor){ halvings, now_ns, fullness, now_ns };
	return true;
}

bool governor_review(struct governor *governor, uint64_t now_ns, double fullness)
{
	if (fullness < NEARLY_EMPTY) {
		governor->changed_fullness = 0;
		return governor->halvings && now_ns - governor->busy_ns >= CALM_NS &&
		       change(governor, now_ns, 0, governor->halvings - 1);
	}
	governor->busy_ns = now_ns;

	uint32_t wanted = governor->halvings + (fullness >= 1 ? HALVINGS_WHEN_FULL : 1);

	/* A queue that is shrinking needs only time. */
	return fullness >= MAX(BEHIND, MIN(governor->changed_fullness, 1)) &&
	       now_ns - governor->changed_ns >= EFFECT_NS &&
	       governor->halvings < GOVERNOR_MAX_HALVINGS &&
	       change(governor, now_ns, fullness, MIN(wanted, GOVERNOR_MAX_HALVINGS));
}
