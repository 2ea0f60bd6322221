#include "export/comparison.h"

#include "base/units.h"

/* Runs whose lengths differ by more than this factor get a note: every frame seems to change. */
#define UNLIKE_LENGTHS 1.1

static void note_lengths(struct comparison *comparison, bool normalise)
{
	double before = (double)comparison->before->tally.duration_ns;
	double after = (double)comparison->after->tally.duration_ns;
	char *note = NULL;

	if (normalise && (before <= 0 || after <= 0))
		note = xstrdup("Nothing is scaled, because one side has no length.");
	else if (normalise)
		note = xasprintf("BEFORE is scaled by %.3g, from %s to AFTER's %s.",
				 comparison->before_scale, units_duration(before).text,
				 units_duration(after).text);
	else if (MAX(before, after) > UNLIKE_LENGTHS * MIN(before, after))
		note = xasprintf("The lengths differ, %s and %s. --normalise compares rates.",
				 units_duration(before).text, units_duration(after).text);
	if (note)
		vec_push(&comparison->notes, note);
}

static bool has_note(const note_list *notes, const char *text)
{
	vec_each(note, notes)
		if (!strcmp(*note, text))
			return true;
	return false;
}

/* The sides take turns, so that a screen with room for few has the gravest of each. */
static void carry_notes(struct comparison *comparison)
{
	const note_list *before = &comparison->before->notes, *after = &comparison->after->notes;

	for (size_t i = 0; i < MAX(before->count, after->count); i++) {
		if (i < before->count)
			vec_push(&comparison->notes,
				 xasprintf("%s: %s",
					   has_note(after, before->items[i]) ? "Both" : "Before",
					   before->items[i]));
		if (i < after->count && !has_note(before, after->items[i]))
			vec_push(&comparison->notes, xasprintf("After: %s", after->items[i]));
	}
}

static struct caption make_caption(const struct comparison *comparison)
{
	const struct caption *before = &comparison->before->caption;
	const struct caption *after = &comparison->after->caption;

	return (struct caption){
		.title = strcmp(before->title, after->title)
				 ? xasprintf("%s → %s", before->title, after->title)
				 : xasprintf("%s, before and after", after->title),
		.subtitle = xasprintf("Before: %s. After: %s.", before->subtitle, after->subtitle),
		.notes = (const char *const *)comparison->notes.items,
		.note_count = comparison->notes.count,
	};
}

struct comparison *comparison_new(const struct report *before, const struct report *after,
				  bool normalise)
{
	struct comparison *comparison = xmalloc(sizeof(*comparison));

	*comparison = (struct comparison){ before, after, .before_scale = 1 };
	if (normalise && before->tally.duration_ns > 0 && after->tally.duration_ns > 0)
		comparison->before_scale =
			(double)after->tally.duration_ns / (double)before->tally.duration_ns;
	diff_init(&comparison->diff, &before->flame, &after->flame, comparison->before_scale);
	note_lengths(comparison, normalise);
	carry_notes(comparison);
	comparison->caption = make_caption(comparison);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	diff_free(&comparison->diff);
	vec_each(note, &comparison->notes)
		free(*note);
	vec_free(&comparison->notes);
	free((char *)comparison->caption.title);
	free((char *)comparison->caption.subtitle);
	free(comparison);
}
