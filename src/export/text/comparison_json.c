/* What grew and shrank, for programs. docs/diff.md describes the keys. */
#include <inttypes.h>

#include "base/text.h"
#include "export/comparison_parts.h"

#define MOST_PLACES 100

static void write_side(FILE *out, const char *key, const struct report *report)
{
	fprintf(out, " \"%s\": {\"target\": ", key);
	text_write_json(out, report->caption.title);
	fprintf(out, ", \"duration_ns\": %" PRId64 ", \"threads\": %zu},\n",
		report->tally.duration_ns, report->tally.threads.count);
}

static void write_change(FILE *out, struct change change)
{
	fprintf(out, "\"before\": %" PRIu64 ", \"after\": %" PRIu64 ", \"change\": %s%" PRIu64,
		change.before, change.after, change.after < change.before ? "-" : "",
		change_size(change));
}

static void write_states(FILE *out, const struct diff *diff)
{
	fputs(" \"total\": {", out);
	write_change(out, diff_total(diff, 0));
	fputs("},\n \"states\": {", out);
	for (int state = 0; state < STATE_COUNT; state++) {
		fprintf(out, "%s\n  \"%s\": {", state ? "," : "", state_name(state));
		write_change(out, diff->nodes.items[0].by_state[state]);
		fputc('}', out);
	}
	fputs("},\n", out);
}

static void write_path(FILE *out, const struct flame *flame, uint32_t node)
{
	autovec VEC(uint32_t) labels = { 0 };

	for (; node; node = flame->nodes.items[node].parent)
		vec_push(&labels, flame->nodes.items[node].label);
	for (size_t i = labels.count; i--;) {
		text_write_json(out, flame_label_name(flame, labels.items[i]));
		fputs(i ? ", " : "", out);
	}
}

static void write_places(FILE *out, const struct diff *diff, const char *key,
			 const place_list *places)
{
	fprintf(out, " \"%s_count\": %zu,\n \"%s\": [", key, places->count, key);
	for (size_t i = 0; i < MIN(places->count, MOST_PLACES); i++) {
		const struct place *place = &places->items[i];
		autofree char *name = comparison_name(diff, place);

		fprintf(out, "%s\n  {\"name\": ", i ? "," : "");
		text_write_json(out, name);
		fprintf(out, ", \"state\": \"%s\", ", state_name(place->state));
		write_change(out, place->change);
		fputs(", \"stack\": [", out);
		write_path(out, &diff->flame, place->node);
		fputs("]}", out);
	}
	fputs("],\n", out);
}

void comparison_write_json(FILE *out, const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	autovec place_list grew = { 0 };
	autovec place_list shrank = { 0 };

	comparison_rank(diff, &grew, &shrank);
	fputs("{\n \"version\": 1,\n \"unit\": ", out);
	text_write_json(out, diff->flame.unit == FLAME_NANOSECONDS ? "ns" : diff->flame.counted);
	fprintf(out, ",\n \"before_scale\": %.9g,\n", comparison->before_scale);
	write_side(out, "before", comparison->before);
	write_side(out, "after", comparison->after);
	write_states(out, diff);
	write_places(out, diff, "grew", &grew);
	write_places(out, diff, "shrank", &shrank);
	fputs(" \"notes\": [", out);
	for (size_t i = 0; i < comparison->notes.count; i++) {
		fputs(i ? ",\n  " : "", out);
		text_write_json(out, comparison->notes.items[i]);
	}
	fputs("]\n}\n", out);
}
