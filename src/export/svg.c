/*
 * The picture is complete without its script. Each frame is a nested <svg>, which clips its label
 * and sizes its parts in percent, so that assets/svg.js zooms by setting two attributes.
 */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "export/assets.h"
#include "export/graph.h"
#include "export/palette.h"

#define WIDTH_PX 1200
#define MARGIN_PX 16
#define GRAPH_PX (WIDTH_PX - 2 * MARGIN_PX)
#define ROW_PX 19
#define LINE_PX 18
#define BAND_PX 3
#define LABEL_INSET_PX 4
#define COLUMN_PX 6.7 /* of the 11 px monospace type in svg.css, and as in svg.js */
#define TITLE_COLUMNS 72
#define NOTE_COLUMNS 170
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
	for (int hue = 0; hue <= PALETTE_NEUTRAL; hue++)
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
	fprintf(out, "</title>\n<style><![CDATA[\n%s", assets_svg_css);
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

static void write_start(FILE *out, const char *text, size_t bytes)
{
	autofree char *start = xstrndup(text, bytes);

	text_write_xml(out, start);
}

static void write_shortened(FILE *out, const char *text, size_t columns)
{
	if (!text[text_fit(text, columns)]) {
		text_write_xml(out, text);
	} else if (columns >= 3) {
		write_start(out, text, text_fit(text, columns - 1));
		fputs("…", out);
	}
}

/* Returns the height that the wrapped text takes. With no `out`, it only measures. */
static int write_paragraph(FILE *out, const char *class, const char *text, int top)
{
	int height = 0;

	while (*text) {
		size_t bytes = text_fit(text, NOTE_COLUMNS);
		const char *space = text[bytes] ? memrchr(text, ' ', bytes) : NULL;

		if (space)
			bytes = (size_t)(space - text) + 1;
		height += LINE_PX;
		if (out) {
			fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN_PX,
				top + height);
			write_start(out, text, bytes);
			fputs("</text>\n", out);
		}
		text += bytes;
	}
	return height;
}

/* Returns where the caption ends. With no `out`, it only measures. */
static int write_caption(FILE *out, const struct caption *caption)
{
	int y = 32;

	if (out) {
		fprintf(out, "<text class=\"title\" x=\"%d\" y=\"%d\">", MARGIN_PX, y);
		write_shortened(out, caption->title, TITLE_COLUMNS);
		fputs("</text>\n", out);
	}
	y += 4;
	y += write_paragraph(out, "muted", caption->subtitle, y);
	for (size_t i = 0; i < caption->note_count; i++)
		y += write_paragraph(out, "alert", caption->notes[i], y);
	return y;
}

static void write_weight(const struct picture *picture, uint64_t weight)
{
	if (picture->flame->unit == FLAME_NANOSECONDS) {
		fputs(units_duration((double)weight).text, picture->out);
	} else {
		fprintf(picture->out, "%s ", units_count(weight).text);
		text_write_xml(picture->out, picture->flame->counted);
	}
}

static void write_fill(FILE *out, int hue, const struct kind_look *look)
{
	fprintf(out, "<rect class=\"h%d%d\" width=\"100%%\" height=\"100%%\"/>", hue, look->tone);
	if (strcmp(look->texture, "plain"))
		fprintf(out, "<rect fill=\"url(#%s)\" width=\"100%%\" height=\"100%%\"/>",
			look->texture);
}

static void write_label(FILE *out, const char *name, const struct kind_look *look, double width)
{
	fprintf(out, "<text class=\"%s%s\" x=\"%d\" y=\"12.5\">", look->type,
		look->tone == TONE_SOLID ? " on-solid" : "", LABEL_INSET_PX);
	write_shortened(out, name, (size_t)(MAX(width - 2 * LABEL_INSET_PX, 0) / COLUMN_PX));
	fputs("</text>", out);
}

static void write_state_legend(const struct picture *picture, int y)
{
	const uint64_t *by_state = picture->flame->nodes.items[0].by_state;
	FILE *out = picture->out;
	int x = MARGIN_PX;

	for (int state = 0; state < STATE_COUNT; state++) {
		struct units_text share =
			units_share((double)by_state[state], (double)picture->total);

		if (!by_state[state])
			continue;
		fprintf(out,
			"<rect class=\"h%d%d\" x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"3\"/>"
			"<text x=\"%d\" y=\"%d\">%s <tspan class=\"muted\">",
			state, TONE_SOLID, x, y + 3, x + 17, y + 13, state_name(state));
		text_write_xml(out, share.text);
		fputs("</tspan></text>\n", out);
		x += 36 + (int)(COLUMN_PX *
				(double)(strlen(state_name(state)) + strlen(share.text) + 1));
	}
}

static void write_kind_legend(FILE *out, int y)
{
	int x = WIDTH_PX - MARGIN_PX;

	for (int kind = FLAME_KIND_COUNT; kind--;) {
		const struct kind_look *look = palette_kind(kind);
		int width = (int)(COLUMN_PX * (double)strlen(look->name)) + 2 * LABEL_INSET_PX + 1;

		if (!look->in_legend)
			continue;
		fprintf(out, "<svg class=\"key\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">",
			x - width, y, width, ROW_PX - 1);
		write_fill(out, PALETTE_NEUTRAL, look);
		write_label(out, look->name, look, width);
		fputs("</svg>\n", out);
		x -= width + 4;
	}
}

/* svg.js takes the first line as the frame's name. */
static void write_tooltip(const struct picture *picture, const struct flame_node *node)
{
	FILE *out = picture->out;
	uint64_t weight = flame_total(node);

	fputs("<title>", out);
	text_write_xml(out, flame_label_name(picture->flame, node->label));
	fprintf(out, "\n%s: ", palette_kind(flame_label(picture->flame, node->label)->kind)->name);
	write_weight(picture, weight);
	fputs(", ", out);
	text_write_xml(out, units_share((double)weight, (double)picture->total).text);
	for (int state = 0; state < STATE_COUNT; state++) {
		if (!node->by_state[state])
			continue;
		fprintf(out, "\n%s ", state_name(state));
		write_weight(picture, node->by_state[state]);
	}
	fputs("</title>", out);
}

/* The split between states, along the frame's lower edge. */
static void write_band(FILE *out, const struct flame_node *node)
{
	double start = 0;

	for (int state = 0; state < STATE_COUNT; state++) {
		double percent = 100 * (double)node->by_state[state] / (double)flame_total(node);

		if (percent >= 0.01)
			fprintf(out,
				"<rect class=\"h%d%d\" x=\"%.2f%%\" y=\"%d\" width=\"%.2f%%\" height=\"%d\"/>",
				state, TONE_SOLID, start, ROW_PX - 1 - BAND_PX, percent, BAND_PX);
		start += percent;
	}
}

/* A gap parts a frame from its neighbour, unless it would take most of the frame. */
static double without_gap(double width)
{
	return width - MIN(1, width / 4);
}

static void write_frame(const struct picture *picture, const struct box *box, int bottom)
{
	const struct flame *flame = picture->flame;
	const struct flame_node *node = &flame->nodes.items[box->node];
	const struct kind_look *look = palette_kind(flame_label(flame, node->label)->kind);
	uint64_t weight = flame_total(node);
	double width = without_gap(pixels(picture, weight));
	FILE *out = picture->out;
	int dominant = 0;

	for (int state = 1; state < STATE_COUNT; state++)
		if (node->by_state[state] > node->by_state[dominant])
			dominant = state;
	fprintf(out,
		"<svg x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" "
		"data-span=\"%u %" PRIu64 " %" PRIu64 "\">",
		pixels(picture, box->start), bottom - (int)(box->depth + 1) * ROW_PX, width,
		ROW_PX - 1, box->depth, box->start, weight);
	write_tooltip(picture, node);
	write_fill(out, dominant, look);
	if (node->by_state[dominant] != weight)
		write_band(out, node);
	write_label(out, flame_label_name(flame, node->label), look, width);
	fputs("</svg>\n", out);
}

static void write_graph(const struct picture *picture, int top, int bottom)
{
	FILE *out = picture->out;

	write_state_legend(picture, top);
	write_kind_legend(out, top);
	fprintf(out,
		"<g id=\"frames\" transform=\"translate(%d)\" data-width=\"%d\" data-partial=\"%d\">\n",
		MARGIN_PX, GRAPH_PX, picture->partial);
	for (size_t i = 0; i < picture->boxes.count; i++)
		write_frame(picture, &picture->boxes.items[i], bottom);
	fprintf(out, "</g>\n<text class=\"muted\" x=\"%d\" y=\"%d\">The full width is ", MARGIN_PX,
		bottom + LINE_PX);
	write_weight(picture, picture->total);
	fputs(". Colour is a frame's main state; a band below shows the split.", out);
	if (picture->cut_depth)
		fprintf(out, " Frames under %g px or over %u deep are left out.",
			picture->narrowest_px, picture->cut_depth - 1);
	else if (picture->partial)
		fprintf(out, " Frames under %g px are left out.", picture->narrowest_px);
	fputs("</text>\n<script><![CDATA[\n", out);
	assets_write_svg_script(out);
	fputs("]]></script>\n", out);
}

void svg_write(FILE *out, const struct flame *flame, const struct caption *caption)
{
	struct picture picture = { .out = out,
				   .flame = flame,
				   .total = flame_total(flame->nodes.items) };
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
