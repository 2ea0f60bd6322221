#include "profile/window.h"

#define DAY_S (24 * 60 * 60L)
/* Keeps sums of times from overflowing, whatever a file claims. It is in the year 2116. */
#define MAX_UNIX_NS (UINT64_C(1) << 62)

enum fit {
	FIT_OUTSIDE,
	FIT_IN_GAP, /* between two merged recordings */
	FIT_INSIDE,
};

/* Unix times. */
struct cover {
	int64_t from_ns;
	int64_t to_ns;
};

struct match {
	enum fit fit;
	int64_t distance_ns; /* from the recording, for one outside it */
	int64_t unix_ns;
	size_t count; /* of the instants that fit as well */
};

static struct cover part_cover(const struct part *part)
{
	uint64_t began_ns = MIN(part->info.began_unix_ns, MAX_UNIX_NS);

	return (struct cover){ (int64_t)began_ns,
			       (int64_t)MIN(began_ns + (uint64_t)part->duration_ns, MAX_UNIX_NS) };
}

static struct cover whole_cover(const struct recording *recording)
{
	struct cover whole = { INT64_MAX, 0 };

	vec_each(part, &recording->parts) {
		whole.from_ns = MIN(whole.from_ns, part_cover(part).from_ns);
		whole.to_ns = MAX(whole.to_ns, part_cover(part).to_ns);
	}
	return whole;
}

/* A time is good to its last digit: 14:03 to 14:04 holds a recording of 14:03:07 to 14:03:09. */
static bool holds(struct cover cover, const struct moment *moment, bool is_end, int64_t unix_ns)
{
	return is_end ? unix_ns > cover.from_ns && unix_ns - moment->precision_ns < cover.to_ns
		      : unix_ns < cover.to_ns && unix_ns + moment->precision_ns > cover.from_ns;
}

static struct match match_instant(const struct recording *recording, const struct moment *moment,
				  bool is_end, int64_t unix_ns)
{
	struct cover whole = whole_cover(recording);
	struct match match = { FIT_IN_GAP, .unix_ns = unix_ns, .count = 1 };

	vec_each(part, &recording->parts)
		if (holds(part_cover(part), moment, is_end, unix_ns))
			match.fit = FIT_INSIDE;
	if (!holds(whole, moment, is_end, unix_ns)) {
		match.fit = FIT_OUTSIDE;
		match.distance_ns = MAX(whole.from_ns - unix_ns, unix_ns - whole.to_ns);
	}
	return match;
}

/* A time of day is tried on each day of the recording. The local date may be a day off UTC's. */
static struct match best_match(const struct recording *recording, const struct moment *moment,
			       bool is_end)
{
	struct cover whole = whole_cover(recording);
	time_t first = whole.from_ns / (int64_t)NS_PER_S - DAY_S;
	time_t last = moment->has_date ? first : whole.to_ns / (int64_t)NS_PER_S + 2 * DAY_S;
	struct match best = { FIT_OUTSIDE, .distance_ns = INT64_MAX };

	for (time_t day = first; day <= last; day += DAY_S) {
		int64_t instants[MOMENT_MAX_INSTANTS];

		for (size_t i = moment_instants(moment, day, instants); i--;) {
			struct match match = match_instant(recording, moment, is_end, instants[i]);

			if (match.fit > best.fit || match.distance_ns < best.distance_ns)
				best = match;
			else if (match.fit == best.fit)
				best.count++;
		}
	}
	return best;
}

/* The timeline closes the gaps, so an instant in one is where the recordings meet. */
static int64_t on_timeline(const struct recording *recording, int64_t unix_ns)
{
	int64_t at_ns = 0;

	vec_each(part, &recording->parts) {
		struct cover cover = part_cover(part);

		if (unix_ns >= cover.from_ns)
			at_ns = MAX(at_ns,
				    part->offset_ns + MIN(unix_ns, cover.to_ns) - cover.from_ns);
	}
	return at_ns;
}

/* Takes over the error, and adds what the recording covers. */
static struct error *with_cover(struct error *error, const struct recording *recording)
{
	struct cover whole = whole_cover(recording);
	bool several = recording->parts.count > 1;

	return error_hint(error, "%s %s %s to %s.",
			  several ? "The recordings" : recording->parts.items[0].name,
			  several ? "cover, with any gaps," : "covers",
			  moment_text(whole.from_ns).text, moment_text(whole.to_ns).text);
}

static struct error *place(const struct recording *recording, const struct moment *moment,
			   bool is_end, int64_t *at_ns)
{
	const char *option = is_end ? "--to" : "--from";

	if (!moment->text)
		return NULL;

	struct match match = best_match(recording, moment, is_end);

	*at_ns = on_timeline(recording, match.unix_ns);
	if (match.fit == FIT_OUTSIDE)
		return error_new("%s %s is outside the recording", option, moment->text);
	if (match.count > 1)
		return error_new("%s %s comes more than once in the recording; add its %s", option,
				 moment->text,
				 moment->has_date ? "offset from UTC" : "date and offset from UTC");
	return NULL;
}

struct error *window_place(struct view *view, const struct recording *recording)
{
	if (!view->from_moment.text && !view->to_moment.text)
		return NULL;

	struct error *error = place(recording, &view->from_moment, false, &view->from_ns);

	error = error_first(error, place(recording, &view->to_moment, true, &view->to_ns));
	if (!error && view->from_ns >= view->to_ns)
		error = error_new(
			"nothing was recorded between --from and --to, or --to is earlier");
	view->to_ns = MAX(view->to_ns, view->from_ns);
	return error ? with_cover(error, recording) : NULL;
}
