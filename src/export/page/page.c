/* Fills the slots of assets/page.html. assets/profile.js reads the data back. */
#include "export/page/page.h"
#include "base/text.h"
#include "export/page/assets.h"
#include "export/page/parts.h"
#include "export/web/palette.h"

struct page {
	const struct flame *flame; /* for its labels and unit */
	const struct caption *caption;
	const struct diff *diff; /* a page has either this or the rest */
	const struct report *report;
	struct page_layers layers;
};

static void write_frames(FILE *out, const struct page *page)
{
	if (page->diff)
		page_diff_write_frames(out, page->diff);
	for (size_t i = 0; i < page->layers.count; i++)
		page_rows_write_chains(out, page->layers.items[i].rows);
}

static void write_stacks(FILE *out, const struct page *page)
{
	if (page->diff)
		page_diff_write_stacks(out, page->diff);
	for (size_t i = 0; i < page->layers.count; i++)
		page_rows_write(out, page->layers.items[i].rows);
}

static void write_lanes(FILE *out, const struct page *page)
{
	for (size_t i = 0; i < page->layers.count; i++)
		page_lanes_write(out, page->layers.items[i].lanes);
}

static void write_kinds(struct json *json)
{
	json_array(json, "kinds");
	for (int kind = 0; kind < FLAME_KIND_COUNT; kind++) {
		const struct kind_look *look = palette_kind(kind);

		json_object(json, NULL);
		json_string(json, "name", look->name);
		json_int(json, "tone", look->tone);
		json_string(json, "texture", look->texture);
		json_string(json, "type", look->type);
		json_bool(json, "inLegend", look->in_legend);
		json_end(json);
	}
	json_end(json);
}

static void write_growth_steps(struct json *json)
{
	json_array(json, "growthSteps");
	for (int i = 0; i < GROWTH_STEPS; i++) {
		const struct growth_step *step = palette_growth_step(i);

		json_object(json, NULL);
		json_string(json, "name", step->name);
		json_double(json, "from", step->from, 17);
		json_string(json, "hue", palette_hue_name(step->hue));
		json_int(json, "tone", step->tone);
		json_end(json);
	}
	json_end(json);
}

static void write_labels(struct json *json, const struct flame *flame)
{
	uint32_t count = intern_count(&flame->labels);

	json_array(json, "labelNames");
	for (uint32_t label = 0; label < count; label++)
		json_string(json, NULL, flame_label_name(flame, label));
	json_end(json);
	json_array(json, "labelKinds");
	for (uint32_t label = 0; label < count; label++)
		json_uint(json, NULL, flame_label(flame, label)->kind);
	json_end(json);
}

static void write_about(FILE *out, const struct page *page)
{
	const struct flame *flame = page->flame;
	struct json json = { .out = out, .line_depth = 1 };

	json_object(&json, NULL);
	if (page->report) {
		page_findings_write_about(&json, page->report);
		page_layers_write_about(&json, &page->layers, page->report);
	}
	json_string(&json, "title", page->caption->title);
	json_string(&json, "subtitle", page->caption->subtitle);
	json_strings(&json, "notes", page->caption->notes, page->caption->note_count);
	json_string(&json, "counted", flame->unit == FLAME_OCCURRENCES ? flame->counted : NULL);
	if (page->diff)
		write_growth_steps(&json);
	else
		json_string(&json, "growthSteps", NULL);
	json_array(&json, "states");
	for (int state = 0; state < STATE_COUNT; state++)
		json_string(&json, NULL, state_name(state));
	json_end(&json);
	write_kinds(&json);
	write_labels(&json, flame);
	json_end(&json);
}

static void write_theme(FILE *out, const struct theme *theme)
{
	fprintf(out,
		":root{--paper:#%06x;--panel:#%06x;--line:#%06x;--ink:#%06x;--muted:#%06x;"
		"--accent:#%06x;--alert:#%06x;--solid-ink:#%06x;",
		theme->paper, theme->panel, theme->line, theme->ink, theme->muted, theme->accent,
		theme->alert, theme->solid_ink);
	for (int hue = 0; hue < PALETTE_HUES; hue++)
		for (int tone = 0; tone < TONE_COUNT; tone++)
			fprintf(out, "--%s-%d:#%06x;", palette_hue_name(hue), tone,
				palette_fill(theme, hue, tone));
	fputs("}\n", out);
}

static void write_style(FILE *out, const struct page *page __attribute__((unused)))
{
	write_theme(out, palette_theme(THEME_LIGHT));
	fputs("@media (prefers-color-scheme:dark){\n", out);
	write_theme(out, palette_theme(THEME_DARK));
	fputs("}\n", out);
	fputs(page_style, out);
}

static void write_title(FILE *out, const struct page *page)
{
	text_write_xml(out, page->caption->title);
}

static void write_script(FILE *out, const struct page *page __attribute__((unused)))
{
	page_write_script(out);
}

static void fill_template(FILE *out, const struct page *page)
{
	/* In the order that the template has them. */
	static const struct {
		const char *mark;
		void (*write)(FILE *out, const struct page *page);
	} slots[] = {
		{ "{{title}}", write_title },	{ "{{style}}", write_style },
		{ "{{about}}", write_about },	{ "{{frames}}", write_frames },
		{ "{{stacks}}", write_stacks }, { "{{lanes}}", write_lanes },
		{ "{{script}}", write_script },
	};
	const char *rest = page_template;

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		const char *mark = strstr(rest, slots[i].mark);

		fwrite(rest, 1, (size_t)(mark - rest), out);
		slots[i].write(out, page);
		rest = mark + strlen(slots[i].mark);
	}
	fputs(rest, out);
}

struct error *page_write(FILE *out, const struct report *report)
{
	const struct view *view = report->view;
	cleanup(flame_free) struct flame labels;

	flame_init(&labels);
	labels.unit = view->weight == WEIGHT_TIME ? FLAME_NANOSECONDS : FLAME_OCCURRENCES;
	labels.counted = view->weight == WEIGHT_EVENT ? view->event : "waits";

	struct page page = {
		.flame = &labels,
		.caption = &report->caption,
		.report = report,
	};
	struct error *error = page_layers_make(&page.layers, report);

	if (!error) {
		for (size_t i = 0; i < page.layers.count; i++)
			page_rows_label(page.layers.items[i].rows, &labels);
		fill_template(out, &page);
	}
	page_layers_free(&page.layers);
	return error;
}

void page_write_diff(FILE *out, const struct diff *diff, const struct caption *caption)
{
	fill_template(out, &(struct page){ &diff->flame, caption, .diff = diff });
}
