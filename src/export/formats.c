#include "export/formats.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"
#include "export/page/page.h"
#include "export/pprof/pprof.h"
#include "export/svg/svg.h"
#include "export/text/comparison.h"
#include "export/text/folded.h"
#include "export/text/summary.h"
#include "export/trace/speedscope.h"
#include "export/trace/trace.h"

static struct error *write_svg(FILE *out, const struct report *report)
{
	svg_write(out, &report->flame, &report->caption);
	return NULL;
}

static struct error *write_folded(FILE *out, const struct report *report)
{
	folded_write(out, &report->flame);
	return NULL;
}

static struct error *write_json(FILE *out, const struct report *report)
{
	summary_write_json(out, report);
	return NULL;
}

static struct error *write_text(FILE *out, const struct report *report)
{
	summary_write_text(out, report);
	return NULL;
}

static void compare_in_page(FILE *out, const struct comparison *comparison)
{
	page_write_diff(out, &comparison->diff, &comparison->caption);
}

static void compare_in_svg(FILE *out, const struct comparison *comparison)
{
	svg_write_diff(out, &comparison->diff, &comparison->caption);
}

/* Where one ending is the tail of another, the longer comes first. */
static const struct format formats[] = {
	{ "html", ".html", page_write, compare_in_page },
	{ "svg", ".svg", write_svg, compare_in_svg },
	{ "folded", ".folded", write_folded, comparison_write_folded },
	{ "pprof", ".pb.gz", pprof_write, NULL },
	{ "speedscope", ".speedscope.json", speedscope_write, NULL },
	{ "trace", ".trace.json", trace_write, NULL },
	{ "json", ".json", write_json, comparison_write_json },
	{ "txt", ".txt", write_text, comparison_write_text },
	{ "data", ".data", NULL, NULL },
};

static char *list_formats(bool endings)
{
	struct buffer list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *word = endings ? formats[i].ending : formats[i].name;

		buffer_add(&list, word, strlen(word));
		buffer_add(&list, i + 1 < ARRAY_SIZE(formats) ? ", " : ".", 2);
	}
	return (char *)list.items;
}

struct error *format_by_name(const char *name, const struct format **format)
{
	/* An ending serves as a name too. */
	for (*format = formats; *format < formats + ARRAY_SIZE(formats); (*format)++)
		if (!strcasecmp(name, (*format)->name) ||
		    !strcasecmp(name + (*name == '.'), (*format)->ending + 1))
			return NULL;

	autofree char *list = list_formats(false);

	return error_hint(error_new("--format: there is no format '%s'", name), "Use one of %s",
			  list);
}

static const struct format *find_by_ending(const char *path)
{
	size_t bytes = strlen(path);

	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		size_t ending = strlen(format->ending);

		if (bytes >= ending && !strcasecmp(path + bytes - ending, format->ending))
			return format;
	}
	return NULL;
}

struct error *format_by_path(const char *path, const struct format **format)
{
	*format = find_by_ending(path);
	if (*format)
		return NULL;

	autofree char *list = list_formats(true);

	return error_hint(error_new("-o: cannot tell the format of '%s'", path),
			  "Give --format, or end the name in one of %s", list);
}

const char *format_ending_in(const char *path)
{
	const struct format *format = find_by_ending(path);

	return path + strlen(path) - (format ? strlen(format->ending) : 0);
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strcasestr(at, word)); at++)
		if ((at == text || !isalpha((uint8_t)at[-1])) &&
		    !isalpha((uint8_t)at[strlen(word)]))
			return true;
	return false;
}

const struct format *format_nearly_named(const char *path)
{
	const struct format *picked = find_by_ending(path);

	for (const struct format *format = formats; picked && format < picked; format++)
		if (text_ends(format->ending, picked->ending) &&
		    has_word(basename(path), format->name))
			return format;
	return NULL;
}

bool format_uses_flame(const struct format *format)
{
	return format->write == write_svg || format->write == write_folded ||
	       format->write == speedscope_write;
}

bool format_shows_tasks(const struct format *format)
{
	return format->write != trace_write;
}
