/* Colours a flame graph by the state that the time is in. */
#include "base/text.h"
#include "base/units.h"
#include "export/svg/draw.h"
#include "export/svg/svg.h"

static void write_state_legend(FILE *out, const struct flame *flame, int y)
{
	const uint64_t *by_state = flame->nodes.items[0].by_state;
	int x = MARGIN_PX;

	for (int state = 0; state < STATE_COUNT; state++) {
		struct units_text share =
			units_share((double)by_state[state], (double)state_sum(by_state));

		if (!by_state[state])
			continue;
		fprintf(out,
			"<g><rect class=\"h%d%d\" x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"3\"/>"
			"<text x=\"%d\" y=\"%d\">%s <tspan class=\"muted\">",
			state, TONE_SOLID, x, y + 3, x + 17, y + 13, state_name(state));
		text_write_xml(out, share.text);
		fputs("</tspan></text></g>\n", out);
		x += 36 + (int)(COLUMN_PX *
				(double)(strlen(state_name(state)) + strlen(share.text) + 1));
	}
}

static void write_legend(FILE *out, const struct scheme *scheme, int y)
{
	int x = WIDTH_PX - MARGIN_PX;

	write_state_legend(out, scheme->flame, y);
	for (int kind = FLAME_KIND_COUNT; kind--;) {
		const struct kind_look *look = palette_kind(kind);

		if (!look->in_legend)
			continue;
		x -= svg_key_width(look);
		svg_key(out, PALETTE_NEUTRAL, look, x, y);
		x -= 4;
	}
}

static void write_details(FILE *out, const struct scheme *scheme, uint32_t node)
{
	const struct flame_node *nodes = scheme->flame->nodes.items;
	uint64_t weight = flame_total(&nodes[node]);

	svg_weight(out, scheme->flame, weight);
	fputs(", ", out);
	text_write_xml(out, units_share((double)weight, (double)flame_total(nodes)).text);
	for (int state = 0; state < STATE_COUNT; state++) {
		if (!nodes[node].by_state[state])
			continue;
		fprintf(out, "\n%s ", state_name(state));
		svg_weight(out, scheme->flame, nodes[node].by_state[state]);
	}
}

static void write_split(FILE *out, const struct flame_node *frame)
{
	double start = 0;

	for (int state = 0; state < STATE_COUNT; state++) {
		double percent = 100 * (double)frame->by_state[state] / (double)flame_total(frame);

		svg_band(out, state, start, percent);
		start += percent;
	}
}

static enum tone paint(FILE *out, const struct scheme *scheme, uint32_t node)
{
	const struct flame_node *frame = &scheme->flame->nodes.items[node];
	const struct kind_look *look = palette_kind(flame_label(scheme->flame, frame->label)->kind);
	int dominant = 0;

	for (int state = 1; state < STATE_COUNT; state++)
		if (frame->by_state[state] > frame->by_state[dominant])
			dominant = state;
	svg_fill(out, dominant, look);
	if (frame->by_state[dominant] != flame_total(frame))
		write_split(out, frame);
	return look->tone;
}

void svg_write(FILE *out, const struct flame *flame, const struct caption *caption)
{
	const struct scheme scheme = {
		.flame = flame,
		.explanation = "Colour is a frame's main state; a band below shows the split.",
		.write_legend = write_legend,
		.write_details = write_details,
		.paint = paint,
	};

	svg_draw(out, &scheme, caption);
}
