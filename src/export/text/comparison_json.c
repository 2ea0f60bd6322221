/* What grew and shrank, for programs. docs/diff.md describes the keys. */
#include "base/json.h"
#include "export/comparison_places.h"
#include "export/text/comparison.h"

#define MOST_PLACES 100

static void write_side(struct json *json, const char *key, const struct report *report)
{
	json_object(json, key);
	json_string(json, "target", report->caption.title);
	json_int(json, "duration_ns", report->tally.duration_ns);
	json_uint(json, "threads", report->tally.threads.count);
	json_end(json);
}

static void write_change(struct json *json, struct change change)
{
	int64_t size = (int64_t)MIN(change_size(change), INT64_MAX);

	json_uint(json, "before", change.before);
	json_uint(json, "after", change.after);
	json_int(json, "change", change.after < change.before ? -size : size);
}

static void write_states(struct json *json, const struct diff *diff)
{
	json_object(json, "total");
	write_change(json, diff_total(diff, 0));
	json_end(json);
	json_object(json, "states");
	for (int state = 0; state < STATE_COUNT; state++) {
		json_object(json, state_name(state));
		write_change(json, diff->nodes.items[0].by_state[state]);
		json_end(json);
	}
	json_end(json);
}

static void write_stack(struct json *json, const struct flame *flame, uint32_t node)
{
	autovec VEC(uint32_t) labels = { 0 };

	for (; node; node = flame->nodes.items[node].parent)
		vec_push(&labels, flame->nodes.items[node].label);
	json_array(json, "stack");
	for (size_t i = labels.count; i--;)
		json_string(json, NULL, flame_label_name(flame, labels.items[i]));
	json_end(json);
}

static void write_places(struct json *json, const struct diff *diff, const char *key,
			 const place_list *places)
{
	autofree char *count_key = xasprintf("%s_count", key);

	json_uint(json, count_key, places->count);
	json_array(json, key);
	for (size_t i = 0; i < MIN(places->count, MOST_PLACES); i++) {
		const struct place *place = &places->items[i];
		autofree char *name = comparison_name(diff, place);

		json_object(json, NULL);
		json_string(json, "name", name);
		json_string(json, "state", state_name(place->state));
		write_change(json, place->change);
		write_stack(json, &diff->flame, place->node);
		json_end(json);
	}
	json_end(json);
}

void comparison_write_json(FILE *out, const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	struct json json = { .out = out, .line_depth = 2, .spaced = true };
	autovec place_list grew = { 0 };
	autovec place_list shrank = { 0 };

	comparison_rank(comparison, &grew, &shrank);
	json_object(&json, NULL);
	json_uint(&json, "version", 1);
	json_string(&json, "unit",
		    diff->flame.unit == FLAME_NANOSECONDS ? "ns" : diff->flame.counted);
	json_double(&json, "before_scale", comparison->before_scale, 9);
	write_side(&json, "before", comparison->before);
	write_side(&json, "after", comparison->after);
	write_states(&json, diff);
	write_places(&json, diff, "grew", &grew);
	write_places(&json, diff, "shrank", &shrank);
	json_strings(&json, "notes", comparison->caption.notes, comparison->caption.note_count);
	json_end(&json);
}
