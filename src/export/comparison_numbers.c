#include "export/comparison_numbers.h"

#include <stdio.h>

/* From here on a factor is easier to read than a percentage. */
#define LEAST_FACTOR 10

static struct units_text prefixed(const char *prefix, const char *rest)
{
	struct units_text joined;

	snprintf(joined.text, sizeof(joined.text), "%.4s%.40s", prefix, rest);
	return joined;
}

static const char *sign_of(struct change change)
{
	return change.after > change.before ? "+" : "-";
}

struct units_text change_amount(enum flame_unit unit, uint64_t weight)
{
	return weight && unit == FLAME_NANOSECONDS ? units_duration((double)weight)
						   : units_count(weight);
}

struct units_text change_difference(enum flame_unit unit, struct change change)
{
	return prefixed(change_size(change) ? sign_of(change) : "",
			change_amount(unit, change_size(change)).text);
}

struct units_text change_relative(struct change change)
{
	if (!change_size(change))
		return prefixed("same", "");
	if (!change.before || !change.after)
		return prefixed(change.after ? "new" : "gone", "");
	if (change.after / change.before >= LEAST_FACTOR)
		return prefixed("x", units_count(change.after / change.before).text);

	struct units_text share = units_share((double)change_size(change), (double)change.before);

	return prefixed(*share.text == '<' ? "" : sign_of(change), share.text);
}
