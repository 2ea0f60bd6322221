/* Colours a flame graph by what grew and shrank. */
#include "base/text.h"
#include "export/comparison_numbers.h"
#include "export/svg/draw.h"
#include "export/svg/svg.h"

static void write_change(FILE *out, const struct flame *flame, struct change change)
{
	fprintf(out, "%s → %s", change_amount(flame->unit, change.before).text,
		change_amount(flame->unit, change.after).text);
	if (flame->unit == FLAME_OCCURRENCES)
		svg_counted(out, flame, change.after);
	fprintf(out, ", %s (", change_difference(flame->unit, change).text);
	text_write_xml(out, change_relative(change).text);
	fputc(')', out);
}

static void write_legend(FILE *out, const struct scheme *scheme, int y)
{
	int x = WIDTH_PX - MARGIN_PX;

	fprintf(out, "<g><text x=\"%d\" y=\"%d\">In all: ", MARGIN_PX, y + 13);
	write_change(out, scheme->flame, diff_total(scheme->diff, 0));
	fputs("</text></g>\n", out);
	for (int i = GROWTH_STEPS; i--;) {
		const struct growth_step *step = palette_growth_step(i);
		struct kind_look look = { step->name, step->tone, "plain", "normal", true };

		x -= svg_key_width(&look);
		svg_key(out, step->hue, &look, x, y);
		x--;
	}
}

static void write_details(FILE *out, const struct scheme *scheme, uint32_t node)
{
	write_change(out, scheme->flame, diff_total(scheme->diff, node));
	for (int state = 0; state < STATE_COUNT; state++) {
		struct change change = scheme->diff->nodes.items[node].by_state[state];

		if (!change.before && !change.after)
			continue;
		fprintf(out, "\n%s ", state_name(state));
		write_change(out, scheme->flame, change);
	}
}

static enum tone paint(FILE *out, const struct scheme *scheme, uint32_t node)
{
	const struct flame_node *frame = &scheme->flame->nodes.items[node];
	struct kind_look look = *palette_kind(flame_label(scheme->flame, frame->label)->kind);
	struct change change = diff_total(scheme->diff, node);
	const struct growth_step *step = palette_growth(change.before, change.after);
	/* The width sums each stack's larger side, so width - after is what shrank. */
	uint64_t width = flame_total(frame);
	double shrank = 100 * (double)(width - change.after) / (double)width;
	double grew = 100 * (double)(width - change.before) / (double)width;

	look.tone = step->tone;
	svg_fill(out, step->hue, &look);
	svg_band(out, PALETTE_SHRANK, 0, shrank);
	svg_band(out, PALETTE_GREW, 100 - grew, grew);
	return look.tone;
}

void svg_write_diff(FILE *out, const struct diff *diff, const struct caption *caption)
{
	const struct scheme scheme = {
		.flame = &diff->flame,
		.diff = diff,
		.explanation =
			"Each stack is as wide as its larger side. Colour is the net change; "
			"a band shows what shrank and grew.",
		.write_legend = write_legend,
		.write_details = write_details,
		.paint = paint,
	};

	svg_draw(out, &scheme, caption);
}
