/* The ways in which a page can look at one recording, each with its own rows and lanes. */
#include "export/page/parts.h"

struct filler {
	const struct report *report;
	struct page_layer *layer;
};

static void add_span(void *context, const struct span *span)
{
	const struct filler *filler = context;
	struct page_layer *layer = filler->layer;
	struct extent extent = page_extent(filler->report, span->start_ns, span->end_ns);

	if (!span->hidden)
		page_rows_add(layer->rows, span, extent,
			      page_lanes_tid(layer->lanes, span->thread));
	page_lanes_add(layer->lanes, span, extent);
}

static struct error *add_layer(struct page_layers *layers, const struct report *report,
			       const struct profile *profile, const struct view *view)
{
	struct page_layer *layer = &layers->items[layers->count++];

	layer->view = *view;
	layer->rows = page_rows_new(report->recording, &layer->view);
	layer->lanes = page_lanes_new(report, profile, &layer->view);
	return spans_each_with_hidden(profile, view, add_span, &(struct filler){ report, layer });
}

static struct error *add_path(struct page_layers *layers, const struct report *report)
{
	cleanup(findings_free) struct findings findings = { 0 };
	struct profile profile = report->profile;
	struct view view = *report->view;

	view.critical_path = true;

	/* Recordings of several runs have no one path, and their page has no switch for it. */
	struct error *no_path = analysis_trace_path(&profile, &report->judge, &view, &findings);
	struct error *error = no_path ? NULL : add_layer(layers, report, &profile, &view);

	error_free(no_path);
	path_free(&profile.path);
	return error;
}

struct error *page_layers_make(struct page_layers *layers, const struct report *report)
{
	struct view view = *report->view;

	TRY(add_layer(layers, report, &report->profile, &view));
	report_await_findings(report);
	/* For the other layers, --thread would mean something else. */
	if (view.critical_path || view.tasks || view.threads.count)
		return NULL;
	if (report->findings.path.steps.count && report->tally.threads.count > 1)
		TRY(add_path(layers, report));
	view.tasks = recording_has_tasks(report->recording) && view.weight == WEIGHT_TIME &&
		     !view_filters_waits(&view);
	return view.tasks ? add_layer(layers, report, &report->profile, &view) : NULL;
}

void page_layers_free(struct page_layers *layers)
{
	for (size_t i = 0; i < layers->count; i++) {
		page_rows_free(layers->items[i].rows);
		page_lanes_free(layers->items[i].lanes);
	}
}

void page_layers_write_about(struct json *json, const struct page_layers *layers,
			     const struct report *report)
{
	json_int(json, "fromNs", report->view->from_ns);
	json_int(json, "durationNs", report->tally.duration_ns);
	json_uint(json, "buckets", PAGE_BUCKETS);
	json_bool(json, "wakers", report->view->wakers);
	json_bool(json, "objects", report->view->objects);
	json_array(json, "layers");
	for (size_t i = 0; i < layers->count; i++) {
		const struct page_layer *layer = &layers->items[i];

		json_object(json, NULL);
		json_string(json, "name",
			    layer->view.critical_path ? "path"
			    : layer->view.tasks	      ? "goroutines"
						      : "threads");
		page_lanes_write_about(json, layer->lanes);
		page_rows_write_about(json, layer->rows);
		json_end(json);
	}
	json_end(json);
}
