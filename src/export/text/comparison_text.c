/* What grew and shrank, on one screen. */
#include "export/comparison_numbers.h"
#include "export/comparison_places.h"
#include "export/text/comparison.h"
#include "export/text/screen.h"

#define SCREEN_LINES 22
#define LABEL_COLUMNS 20
/* The blank line, the two headings and two places under each. Notes cannot take these. */
#define LEAST_PLACE_LINES 7
#define NOTE_PREFIX "Note: "

static void write_side(FILE *out, const char *side, const struct report *report)
{
	screen_line(out, "%-7s %s, %s: %s", side,
		    units_duration((double)report->tally.duration_ns).text,
		    units_counted(report->tally.threads.count, "thread").text,
		    report->caption.title);
}

static void write_total(FILE *out, const char *label, enum flame_unit unit, struct change change)
{
	screen_line(out, "  %-*s %14s %14s %15s %8s", LABEL_COLUMNS - 2, label,
		    change_amount(unit, change.before).text, change_amount(unit, change.after).text,
		    change_difference(unit, change).text, change_relative(change).text);
}

/* Returns the number of lines. */
static size_t write_states(FILE *out, const struct diff *diff)
{
	enum flame_unit unit = diff->flame.unit;
	size_t lines = 2;

	screen_cell(out, unit == FLAME_NANOSECONDS ? "Time" : diff->flame.counted, LABEL_COLUMNS);
	fprintf(out, " %14s %14s %15s\n", "before", "after", "change");
	for (int state = 0; state < STATE_COUNT; state++) {
		struct change change = diff->nodes.items[0].by_state[state];

		if (!change.before && !change.after)
			continue;
		write_total(out, state_name(state), unit, change);
		lines++;
	}
	write_total(out, "all", unit, diff_total(diff, 0));
	return lines;
}

static void write_places(FILE *out, const struct diff *diff, const char *heading,
			 const place_list *places, size_t rows)
{
	size_t state_columns = 0;

	rows = MIN(rows, places->count);
	for (size_t i = 0; i < rows; i++)
		state_columns = MAX(state_columns, strlen(state_name(places->items[i].state)));
	if (rows < places->count)
		fprintf(out, "%s most, of %s\n", heading,
			units_counted(places->count, "stack").text);
	else
		fprintf(out, "%s%s\n", heading, rows ? "" : ": nothing");
	for (size_t i = 0; i < rows; i++) {
		const struct place *place = &places->items[i];
		autofree char *name = comparison_name(diff, place);

		screen_line(out, "%10s %6s  %-*s  %s",
			    change_difference(diff->flame.unit, place->change).text,
			    change_relative(place->change).text, (int)state_columns,
			    state_name(place->state), name);
	}
}

static void write_changes(FILE *out, const struct comparison *comparison, size_t lines)
{
	const struct diff *diff = &comparison->diff;
	autovec place_list grew = { 0 };
	autovec place_list shrank = { 0 };
	size_t rows = lines - 3;

	comparison_rank(comparison, &grew, &shrank);

	size_t shrank_rows = MIN(shrank.count, MAX(rows / 2, minus_or_zero(rows, grew.count)));

	fputc('\n', out);
	write_places(out, diff, "Grew", &grew, rows - shrank_rows);
	write_places(out, diff, "Shrank", &shrank, shrank_rows);
}

/* Writes the notes that fit, and returns the lines used. With `out` NULL it only counts them. */
static size_t write_notes(FILE *out, const note_list *notes, size_t room)
{
	size_t lines = 0, shown = 0;

	for (; shown < notes->count; shown++) {
		size_t needed = screen_paragraph(NULL, NOTE_PREFIX, notes->items[shown]);

		if (lines + needed + (shown + 1 < notes->count) > room)
			break;
		lines += screen_paragraph(out, NOTE_PREFIX, notes->items[shown]);
	}
	if (shown < notes->count && out)
		screen_line(out, NOTE_PREFIX "The .html, .svg and .json outputs have %s.",
			    units_counted(notes->count - shown, "more note").text);
	return lines + (shown < notes->count);
}

void comparison_write_text(FILE *out, const struct comparison *comparison)
{
	write_side(out, "Before:", comparison->before);
	write_side(out, "After:", comparison->after);
	fputc('\n', out);

	size_t left = SCREEN_LINES - 3 - write_states(out, &comparison->diff);
	size_t note_room = left - LEAST_PLACE_LINES;

	write_changes(out, comparison, left - write_notes(NULL, &comparison->notes, note_room));
	write_notes(out, &comparison->notes, note_room);
}
