/* Fills the slots of assets/page.html. assets/profile.js reads the data back. */
#include "export/assets.h"
#include "export/page/parts.h"
#include "export/palette.h"

struct page {
	const struct flame *flame; /* for its labels and unit */
	const struct caption *caption;
	const struct diff *diff; /* a page has either this or the rest */
	const struct report *report;
	struct page_rows *rows;
	struct page_lanes *lanes;
};

static void write_frames(FILE *out, const struct page *page)
{
	if (page->diff)
		page_diff_write_frames(out, page->diff);
	else
		page_rows_write_chains(out, page->rows);
}

static void write_stacks(FILE *out, const struct page *page)
{
	if (page->diff)
		page_diff_write_stacks(out, page->diff);
	else
		page_rows_write(out, page->rows);
}

static void write_lanes(FILE *out, const struct page *page)
{
	if (page->lanes)
		page_lanes_write(out, page->lanes);
}

static void write_text_item(FILE *out, size_t index, const char *text)
{
	if (index)
		fputc(',', out);
	text_write_json(out, text);
}

static void write_caption(FILE *out, const struct caption *caption)
{
	fputs("\"title\":", out);
	text_write_json(out, caption->title);
	fputs(",\"subtitle\":", out);
	text_write_json(out, caption->subtitle);
	fputs(",\"notes\":[", out);
	for (size_t i = 0; i < caption->note_count; i++)
		write_text_item(out, i, caption->notes[i]);
	fputc(']', out);
}

static void write_kinds(FILE *out)
{
	for (int kind = 0; kind < FLAME_KIND_COUNT; kind++) {
		const struct kind_look *look = palette_kind(kind);

		fprintf(out,
			"%s{\"name\":\"%s\",\"tone\":%d,\"texture\":\"%s\",\"type\":\"%s\","
			"\"inLegend\":%s}",
			kind ? "," : "", look->name, look->tone, look->texture, look->type,
			look->in_legend ? "true" : "false");
	}
}

static void write_growth_steps(FILE *out)
{
	for (int i = 0; i < GROWTH_STEPS; i++) {
		const struct growth_step *step = palette_growth_step(i);

		fprintf(out, "%c{\"name\":\"%s\",\"from\":%.17g,\"hue\":\"%s\",\"tone\":%d}",
			i ? ',' : '[', step->name, step->from, palette_hue_name(step->hue),
			step->tone);
	}
	fputc(']', out);
}

static void write_about(FILE *out, const struct page *page)
{
	const struct flame *flame = page->flame;
	uint32_t label_count = intern_count(&flame->labels);

	fputc('{', out);
	if (page->report) {
		page_findings_write_about(out, page->report);
		page_lanes_write_about(out, page->lanes);
		page_rows_write_about(out, page->rows);
	}
	write_caption(out, page->caption);
	fputs(",\n\"counted\":", out);
	if (flame->unit == FLAME_OCCURRENCES)
		text_write_json(out, flame->counted);
	else
		fputs("null", out);
	fputs(",\"growthSteps\":", out);
	if (page->diff)
		write_growth_steps(out);
	else
		fputs("null", out);
	fputs(",\"states\":[", out);
	for (int state = 0; state < STATE_COUNT; state++)
		write_text_item(out, (size_t)state, state_name(state));
	fputs("],\n\"kinds\":[", out);
	write_kinds(out);
	fputs("],\n\"labelNames\":[", out);
	for (uint32_t label = 0; label < label_count; label++)
		write_text_item(out, label, flame_label_name(flame, label));
	fputs("],\n\"labelKinds\":[", out);
	for (uint32_t label = 0; label < label_count; label++)
		fprintf(out, "%s%u", label ? "," : "", flame_label(flame, label)->kind);
	fputs("]}", out);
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
	fputs(assets_page_css, out);
}

static void write_title(FILE *out, const struct page *page)
{
	text_write_xml(out, page->caption->title);
}

static void write_script(FILE *out, const struct page *page __attribute__((unused)))
{
	assets_write_page_script(out);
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
	const char *rest = assets_page_html;

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		const char *mark = strstr(rest, slots[i].mark);

		fwrite(rest, 1, (size_t)(mark - rest), out);
		slots[i].write(out, page);
		rest = mark + strlen(slots[i].mark);
	}
	fputs(rest, out);
}

/* An instant gets a length, so that its weight has a density. */
static struct extent extent_of(const struct report *report, const struct span *span)
{
	const double instant = 1e-6;
	double scale = PAGE_BUCKETS / (double)MAX(report->tally.duration_ns, 1);
	double from = (double)(span->start_ns - report->view->from_ns) * scale;
	double to = (double)(span->end_ns - report->view->from_ns) * scale;

	from = MAX(0, MIN(from, PAGE_BUCKETS - instant));
	to = MAX(to, from + instant);
	return (struct extent){ from, MIN(to, PAGE_BUCKETS) };
}

static void add_span(void *context, const struct span *span)
{
	struct page *page = context;
	struct extent extent = extent_of(page->report, span);

	page_rows_add(page->rows, span, extent);
	page_lanes_add(page->lanes, span, extent);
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
		.rows = page_rows_new(report),
		.lanes = page_lanes_new(report),
	};
	struct error *error = spans_each(&report->profile, view, add_span, &page);

	if (!error) {
		page_rows_label(page.rows, &labels);
		report_await_findings(report);
		fill_template(out, &page);
	}
	page_rows_free(page.rows);
	page_lanes_free(page.lanes);
	return error;
}

void page_write_diff(FILE *out, const struct diff *diff, const struct caption *caption)
{
	fill_template(out, &(struct page){ &diff->flame, caption, .diff = diff });
}
