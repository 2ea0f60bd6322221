/* Fills the slots of assets/page.html. assets/profile.js reads the data back. */
#include "base/text.h"
#include "export/assets.h"
#include "export/graph.h"
#include "export/palette.h"

struct page {
	const struct flame *flame;
	const struct diff *diff; /* or NULL */
	const struct caption *caption;
};

/* Five bits to a character, lowest first, and a sixth for "more". None of them is special in HTML.
 */
static void write_number(FILE *out, uint64_t value)
{
	for (; value >= 32; value >>= 5)
		fputc_unlocked('?' + 32 + (int)(value & 31), out);
	fputc_unlocked('?' + (int)value, out);
}

/* The next node, depth first, or 0. `climbed` is how far above `node` its parent is. */
static uint32_t next_node(const struct flame *flame, uint32_t node, uint32_t *climbed)
{
	const struct flame_node *nodes = flame->nodes.items;

	*climbed = 0;
	if (nodes[node].first_child)
		return nodes[node].first_child;
	for (; node; node = nodes[node].parent) {
		++*climbed;
		if (nodes[node].next_sibling)
			return nodes[node].next_sibling;
	}
	return 0;
}

/* The count, then per node: twice its label, plus one if the levels climbed to its parent follow.
 */
static void write_frames(FILE *out, const struct page *page)
{
	uint32_t node = 0, climbed = 0;

	write_number(out, page->flame->nodes.count);
	do {
		write_number(out, 2ULL * page->flame->nodes.items[node].label + !!climbed);
		if (climbed)
			write_number(out, climbed);
	} while ((node = next_node(page->flame, node, &climbed)));
}

static uint64_t self_in_state(const struct flame_node *nodes, uint32_t node, int state)
{
	uint64_t weight = nodes[node].by_state[state];

	for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
		weight -= nodes[child].by_state[state];
	return weight;
}

static void write_weight(FILE *out, const struct page *page, uint32_t node, int state,
			 uint64_t weight)
{
	if (page->diff) {
		struct change change = diff_self_in_state(page->diff, node, state);

		write_number(out, change.before);
		write_number(out, change.after);
	} else {
		write_number(out, weight);
	}
}

/*
 * Per stack: how many frames its leaf comes after the previous stack's, its state, and its weight
 * or, in a diff, both weights.
 */
static void write_stacks(FILE *out, const struct page *page)
{
	const struct flame_node *nodes = page->flame->nodes.items;
	uint32_t node = 0, skipped = 0, climbed;

	do {
		for (int state = 0; nodes[node].self && state < STATE_COUNT; state++) {
			uint64_t weight = self_in_state(nodes, node, state);

			if (!weight)
				continue;
			write_number(out, skipped);
			write_number(out, (uint64_t)state);
			write_weight(out, page, node, state, weight);
			skipped = 0;
		}
		skipped++;
	} while ((node = next_node(page->flame, node, &climbed)));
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
		{ "{{stacks}}", write_stacks }, { "{{script}}", write_script },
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

void page_write(FILE *out, const struct flame *flame, const struct caption *caption)
{
	fill_template(out, &(struct page){ flame, NULL, caption });
}

void page_write_diff(FILE *out, const struct diff *diff, const struct caption *caption)
{
	fill_template(out, &(struct page){ &diff->flame, diff, caption });
}
