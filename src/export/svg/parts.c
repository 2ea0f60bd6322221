#include "export/svg/parts.h"

#include "base/text.h"
#include "base/units.h"
#include "export/brief.h"

#define BAND_PX 3
#define LABEL_INSET_PX 4
#define FOLDING_COLUMNS 8

void svg_text_start(FILE *out, const char *text, size_t bytes)
{
	autofree char *start = xstrndup(text, bytes);

	text_write_xml(out, start);
}

void svg_text_shortened(FILE *out, const char *text, size_t columns)
{
	if (!text[text_fit(text, columns)]) {
		text_write_xml(out, text);
	} else if (columns >= 3) {
		svg_text_start(out, text, text_fit(text, columns - 1));
		fputs("…", out);
	}
}

void svg_counted(FILE *out, const struct flame *flame, uint64_t count)
{
	/* Anything else that is counted is an event, whose name stays as it is. */
	bool one_wait = count == 1 && !strcmp(flame->counted, "waits");

	fputc(' ', out);
	text_write_xml(out, one_wait ? "wait" : flame->counted);
}

void svg_weight(FILE *out, const struct flame *flame, uint64_t weight)
{
	if (flame->unit == FLAME_NANOSECONDS) {
		fputs(units_duration((double)weight).text, out);
	} else {
		fputs(units_count(weight).text, out);
		svg_counted(out, flame, weight);
	}
}

void svg_fill(FILE *out, int hue, const struct kind_look *look)
{
	fprintf(out, "<rect class=\"h%d%d\" width=\"100%%\" height=\"100%%\"/>", hue, look->tone);
	if (strcmp(look->texture, "plain"))
		fprintf(out, "<rect fill=\"url(#%s)\" width=\"100%%\" height=\"100%%\"/>",
			look->texture);
}

void svg_label(FILE *out, const char *name, const struct kind_look *look, double width)
{
	size_t columns = (size_t)(MAX(width - 2 * LABEL_INSET_PX, 0) / COLUMN_PX);
	bool folds =
		columns >= FOLDING_COLUMNS && text_columns(name) > columns && strstr(name, "::");
	autofree char *folded = folds ? brief_function(name, columns) : NULL;

	fprintf(out, "<text class=\"%s%s\" x=\"%d\" y=\"12.5\">", look->type,
		look->tone == TONE_SOLID ? " on-solid" : "", LABEL_INSET_PX);
	svg_text_shortened(out, folded ? folded : name, columns);
	fputs("</text>", out);
}

void svg_band(FILE *out, int hue, double start, double percent)
{
	if (percent >= 0.01)
		fprintf(out,
			"<rect class=\"h%d%d\" x=\"%.2f%%\" y=\"%d\" width=\"%.2f%%\" height=\"%d\"/>",
			hue, TONE_SOLID, start, ROW_PX - 1 - BAND_PX, percent, BAND_PX);
}

int svg_key_width(const struct kind_look *look)
{
	return (int)(COLUMN_PX * (double)text_columns(look->name)) + 2 * LABEL_INSET_PX + 1;
}

void svg_key(FILE *out, int hue, const struct kind_look *look, int x, int y)
{
	int width = svg_key_width(look);

	fprintf(out, "<g><svg class=\"key\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">", x, y,
		width, ROW_PX - 1);
	svg_fill(out, hue, look);
	svg_label(out, look->name, look, width);
	fputs("</svg></g>\n", out);
}
