#include "export/page/spots.h"

#include "export/route_text.h"
#include "profile/labels.h"

/* So many of one function's lines are listed. */
#define MAX_LINES 3

void page_spot_refer(struct json *json, const char *key, source_list *sources, struct spot spot)
{
	json_int(json, key, spot.kind == SPOT_NONE ? -1 : (int64_t)sources->count);
	if (spot.kind != SPOT_NONE)
		vec_push(sources, (struct source){ .spot = spot });
}

/* Names and paths repeat, and can be long, so each is written once and referred to by number. */
static void write_step(struct json *json, const struct report *report, struct intern *texts,
		       const struct source *source, uint32_t index)
{
	struct step step = source->spot.stack->steps[index];
	autofree char *name = step_text(report->recording, step, report->view->lines);
	size_t listed = 0;

	json_object(json, NULL);
	json_uint(json, "name", intern_string(texts, name));
	json_bool(json, "own", step.role == ROLE_OWN);
	json_array(json, "lines");
	vec_each(line, &source->lines[index]) {
		if (!line->line || listed++ >= MAX_LINES)
			continue;
		json_object(json, NULL);
		json_uint(json, "file", intern_string(texts, report_text(report, line->file)));
		json_uint(json, "line", line->line);
		json_double(json, "share", source->ns > 0 ? line->ns / source->ns : 0, 3);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

/* A Place of assets/view.js, but for its stack. */
static void write_place(struct json *json, const struct report *report, const struct source *source)
{
	const struct spot *spot = &source->spot;
	int state = 0;

	for (int each = 0; each < STATE_COUNT; each++)
		if (source->state_ns[each] > source->state_ns[state])
			state = each;
	json_object(json, "place");
	if (source->ns > 0)
		json_string(json, "state", state_name(state));
	if (spot->kind == SPOT_THREAD)
		json_uint(json, "tid", report_thread(report, spot->thread)->tid);
	if (spot->kind == SPOT_TASKS)
		json_string(json, "layer", "goroutines");
	if (source->ns > 0 && spot->kind != SPOT_TASKS && !source->several_names)
		json_string(json, "thread", thread_text(report->recording, source->thread_name));
	if (spot->pid)
		json_uint(json, "pid", spot->pid);
	if (spot->to_ns) {
		json_int(json, "fromNs", MAX(spot->from_ns, 0));
		json_int(json, "toNs", spot->to_ns);
	}
	json_end(json);
}

static void write_spot(struct json *json, const struct report *report, struct intern *texts,
		       const struct source *source)
{
	const struct spot *spot = &source->spot;

	json_object(json, NULL);
	write_place(json, report, source);
	json_string(json, "command",
		    spot->kind == SPOT_PROCESS ? report_command(report, spot->thread) : NULL);
	json_bool(json, "waker", spot->kind == SPOT_WAKER);
	json_array(json, "steps");
	for (uint32_t i = 0; spot->stack && i < spot->stack->count; i++)
		write_step(json, report, texts, source, i);
	json_end(json);
	json_end(json);
}

void page_spots_write(struct json *json, const struct report *report, source_list *sources)
{
	cleanup(intern_free) struct intern texts = { 0 };

	sources_find(report, sources);
	json_array(json, "spots");
	vec_each(source, sources)
		write_spot(json, report, &texts, source);
	json_end(json);
	json_array(json, "spotTexts");
	for (uint32_t id = 0; id < intern_count(&texts); id++)
		json_string(json, NULL, intern_text(&texts, id));
	json_end(json);
}
