/*
 * The picture is complete without its script. Each frame is a nested <svg>, which clips its label
 * and sizes its parts in percent, so that assets/svg.js zooms by setting two attributes.
 */
#include "export/svg/draw.h"

#include <inttypes.h>

#include "base/text.h"
#include "export/brief.h"
#include "export/web/script.h"

EMBED(svg_style, "svg/assets/svg.css");
EMBED(svg_find_js, "svg/assets/find.js");
EMBED(svg_frames_js, "svg/assets/frames.js");
EMBED(svg_sheet_js, "svg/assets/sheet.js");
EMBED(svg_script, "svg/assets/svg.js");

#define GRAPH_PX (WIDTH_PX - 2 * MARGIN_PX)
#define LINE_PX 18
#define TITLE_COLUMNS 72
#define NOTE_COLUMNS 170
#define TOOLTIP_COLUMNS 200 /* browsers cut a long tooltip short, and its numbers come last */
#define NARROWEST_PX 0.2
#define UNREADABLE_PX 3
#define MOST_FRAMES 20000

struct box {
	uint32_t node;
	uint32_t depth;
	uint64_t start; /* the weight to its left */
};

struct picture {
	FILE *out;
	const struct scheme *scheme;
	const struct flame *flame;
	uint64_t total;
	VEC(struct box) boxes; /* row by row from the root */
	double narrowest_px;
	uint32_t cut_depth; /* the first row that did not fit, or 0 */
	bool partial;
};

static double pixels(const struct picture *picture, uint64_t weight)
{
	return GRAPH_PX * (double)weight / (double)picture->total;
}

static void lay_out_once(struct picture *picture)
{
	const struct flame_node *nodes = picture->flame->nodes.items;

	picture->boxes.count = 0;
	vec_push(&picture->boxes, (struct box){ 0 });
	for (size_t i = 0; i < picture->boxes.count && picture->boxes.count <= MOST_FRAMES; i++) {
		struct box box = picture->boxes.items[i];

		box.depth++;
		for (box.node = nodes[box.node].first_child; box.node;
		     box.node = nodes[box.node].next_sibling) {
			uint64_t weight = flame_total(&nodes[box.node]);

			if (pixels(picture, weight) >= picture->narrowest_px)
				vec_push(&picture->boxes, box);
			else if (weight)
				picture->partial = true;
			box.start += weight;
		}
	}
}

/*
 * A least width bounds a row, but not the number of rows. To fit, first give up frames too narrow
 * to read, and then the deepest rows.
 */
static void lay_out(struct picture *picture)
{
	for (picture->narrowest_px = NARROWEST_PX;; picture->narrowest_px *= 2) {
		lay_out_once(picture);
		if (picture->boxes.count <= MOST_FRAMES)
			return;
		if (picture->narrowest_px >= UNREADABLE_PX)
			break;
	}
	picture->partial = true;
	picture->cut_depth = picture->boxes.items[MOST_FRAMES].depth;
	while (picture->boxes.items[picture->boxes.count - 1].depth >= picture->cut_depth)
		picture->boxes.count--;
}

/* Plain colours, because many programs that show SVG files know nothing of CSS variables. */
static void write_theme(FILE *out, const struct theme *theme)
{
	fprintf(out,
		":root{background:#%06x;color:#%06x}.paper{fill:#%06x}\n"
		"text,.ink{fill:#%06x}.muted{fill:#%06x}.alert{fill:#%06x}.on-solid{fill:#%06x}\n"
		"input,button{background:#%06x;border-color:#%06x}\n",
		theme->paper, theme->ink, theme->paper, theme->ink, theme->muted, theme->alert,
		theme->solid_ink, theme->panel, theme->line);
	for (int hue = 0; hue < PALETTE_HUES; hue++)
		for (int tone = 0; tone < TONE_COUNT; tone++)
			fprintf(out, ".h%d%d{fill:#%06x}", hue, tone,
				palette_fill(theme, hue, tone));
	fputc('\n', out);
}

static void write_opening(FILE *out, const char *title, int height)
{
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\">\n<title>",
		WIDTH_PX, height, WIDTH_PX, height);
	text_write_xml(out, title);
	fprintf(out, "</title>\n<style><![CDATA[\n%s", svg_style);
	write_theme(out, palette_theme(THEME_LIGHT));
	fputs("@media (prefers-color-scheme:dark){\n", out);
	write_theme(out, palette_theme(THEME_DARK));
	fputs("}\n]]></style>\n<defs>\n"
	      "<pattern id=\"dots\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\">"
	      "<rect class=\"ink\" x=\"1\" y=\"1\" width=\"1\" height=\"1\" opacity=\".35\"/>"
	      "</pattern>\n"
	      "<pattern id=\"stripes\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
	      "patternTransform=\"rotate(45)\">"
	      "<rect class=\"ink\" width=\"1.5\" height=\"6\" opacity=\".2\"/></pattern>\n"
	      "</defs>\n<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n",
	      out);
}

/* Returns the height that the wrapped text takes. With no `out`, it only measures. */
static int write_paragraph(FILE *out, const char *class, const char *text, int top)
{
	int height = 0;

	if (out)
		fputs("<g class=\"prose\">", out);
	while (*text) {
		const char *line = text;

		text_wrap(&text, NOTE_COLUMNS, LONG_WORDS_SPLIT);
		height += LINE_PX;
		if (out) {
			fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN_PX,
				top + height);
			/*
			 * With the space at the break, so that copied text keeps its words apart.
			 */
			svg_text_start(out, line, (size_t)(text - line));
			fputs("</text>\n", out);
		}
	}
	if (out)
		fputs("</g>\n", out);
	return height;
}

/* Returns where the caption ends. With no `out`, it only measures. */
static int write_caption(FILE *out, const struct caption *caption)
{
	int y = 32;

	if (out) {
		fprintf(out,
			"<g class=\"heading\"><g class=\"prose\"><text class=\"title\" x=\"%d\" y=\"%d\">",
			MARGIN_PX, y);
		svg_text_shortened(out, caption->title, TITLE_COLUMNS);
		fputs("</text></g>\n", out);
	}
	y += 4;
	y += write_paragraph(out, "muted", caption->subtitle, y);
	for (size_t i = 0; i < caption->note_count; i++)
		y += write_paragraph(out, "alert", caption->notes[i], y);
	if (out)
		fputs("</g>\n", out);
	return y;
}

/* A gap parts a frame from its neighbour, unless it would take most of the frame. */
static double without_gap(double width)
{
	return width - MIN(1, width / 4);
}

/* Ends a frame's tag and starts its tooltip. Without data-name, the script reads the tooltip. */
static void write_name(FILE *out, const char *name)
{
	autofree char *folded = NULL;

	if (text_columns(name) > TOOLTIP_COLUMNS) {
		folded = brief_function(name, TOOLTIP_COLUMNS);
		fputs(" data-name=\"", out);
		text_write_xml(out, name);
		fputc('"', out);
	}
	fputs("><title>", out);
	text_write_xml(out, folded ? folded : name);
}

static void write_frame(const struct picture *picture, const struct box *box, int bottom)
{
	const struct flame *flame = picture->flame;
	const struct flame_node *node = &flame->nodes.items[box->node];
	struct kind_look look = *palette_kind(flame_label(flame, node->label)->kind);
	uint64_t weight = flame_total(node);
	double width = without_gap(pixels(picture, weight));
	FILE *out = picture->out;

	fprintf(out,
		"<svg x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" "
		"data-span=\"%u %" PRIu64 " %" PRIu64 "\"",
		pixels(picture, box->start), bottom - (int)(box->depth + 1) * ROW_PX, width,
		ROW_PX - 1, box->depth, box->start, weight);
	if (picture->scheme->diff) {
		struct change change = diff_total(picture->scheme->diff, box->node);

		fprintf(out, " data-sides=\"%" PRIu64 " %" PRIu64 "\"", change.before,
			change.after);
	}
	write_name(out, flame_label_name(flame, node->label));
	fprintf(out, "\n%s: ", look.name);
	picture->scheme->write_details(out, picture->scheme, box->node);
	fputs("</title>", out);
	look.tone = picture->scheme->paint(out, picture->scheme, box->node);
	svg_label(out, flame_label_name(flame, node->label), &look, width);
	fputs("</svg>\n", out);
}

static void write_graph(const struct picture *picture, int top, int bottom)
{
	FILE *out = picture->out;

	fputs("<g id=\"legend\">\n", out);
	picture->scheme->write_legend(out, picture->scheme, top);
	fprintf(out, "</g>\n<g id=\"frames\" transform=\"translate(%d)\" data-partial=\"%d\"",
		MARGIN_PX, picture->partial);
	if (picture->flame->unit == FLAME_OCCURRENCES) {
		fputs(" data-counted=\"", out);
		text_write_xml(out, picture->flame->counted);
		fputc('"', out);
	}
	fputs(">\n", out);
	for (size_t i = 0; i < picture->boxes.count; i++)
		write_frame(picture, &picture->boxes.items[i], bottom);
	fprintf(out,
		"</g>\n<g class=\"footing\"><g class=\"prose\">"
		"<text class=\"muted\" x=\"%d\" y=\"%d\">The full width is ",
		MARGIN_PX, bottom + LINE_PX);
	svg_weight(out, picture->flame, picture->total);
	fprintf(out, ". %s", picture->scheme->explanation);
	if (picture->cut_depth)
		fprintf(out, " Frames under %g px or over %u deep are left out.",
			picture->narrowest_px, picture->cut_depth - 1);
	else if (picture->partial)
		fprintf(out, " Frames under %g px are left out.", picture->narrowest_px);
	fputs("</text></g></g>\n<script><![CDATA[\n", out);
	script_write(out, (const char *[]){ svg_find_js, svg_frames_js, svg_sheet_js, svg_script },
		     4);
	fputs("]]></script>\n", out);
}

void svg_draw(FILE *out, const struct scheme *scheme, const struct caption *caption)
{
	struct picture picture = { .out = out,
				   .scheme = scheme,
				   .flame = scheme->flame,
				   .total = flame_total(scheme->flame->nodes.items) };
	int top = write_caption(NULL, caption) + 14;
	int bottom = top + 2 * ROW_PX;

	if (picture.total) {
		lay_out(&picture);
		bottom += (int)(picture.boxes.items[picture.boxes.count - 1].depth + 1) * ROW_PX;
	}
	write_opening(out, caption->title, bottom + LINE_PX + MARGIN_PX);
	write_caption(out, caption);
	if (picture.total)
		write_graph(&picture, top, bottom);
	else
		fprintf(out,
			"<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">This profile is empty: "
			"nothing was recorded, or the filters left nothing.</text>\n",
			WIDTH_PX / 2, bottom);
	fputs("</svg>\n", out);
	vec_free(&picture.boxes);
}
