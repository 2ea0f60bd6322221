#include "export/assets.h"

#include <string.h>

#include "base/text.h"

#define EMBED(symbol, file)                                \
	__asm__(".pushsection .rodata\n"                   \
		".global " #symbol "\n" #symbol ":\n"      \
		".incbin \"src/export/assets/" file "\"\n" \
		".byte 0\n"                                \
		".popsection");                            \
	extern const char symbol[]

EMBED(assets_page_html, "page.html");
EMBED(assets_page_css, "page.css");
EMBED(assets_svg_css, "svg.css");

EMBED(assets_changes_js, "changes.js");
EMBED(assets_crumbs_js, "crumbs.js");
EMBED(assets_dom_js, "dom.js");
EMBED(assets_explorer_js, "explorer.js");
EMBED(assets_findings_js, "findings.js");
EMBED(assets_format_js, "format.js");
EMBED(assets_graph_js, "graph.js");
EMBED(assets_header_js, "header.js");
EMBED(assets_keys_js, "keys.js");
EMBED(assets_layout_js, "layout.js");
EMBED(assets_numbers_js, "numbers.js");
EMBED(assets_page_js, "page.js");
EMBED(assets_paint_js, "paint.js");
EMBED(assets_pattern_js, "pattern.js");
EMBED(assets_profile_js, "profile.js");
EMBED(assets_rows_js, "rows.js");
EMBED(assets_search_js, "search.js");
EMBED(assets_shade_js, "shade.js");
EMBED(assets_shape_js, "shape.js");
EMBED(assets_sites_js, "sites.js");
EMBED(assets_svg_js, "svg.js");
EMBED(assets_timeline_js, "timeline.js");
EMBED(assets_tooltip_js, "tooltip.js");
EMBED(assets_tree_js, "tree.js");

/*
 * The sources are ES modules, so that the checkers see what depends on what. One file cannot import
 * from itself, so they are joined without `import` and `export`, and share their top-level names.
 */
static void write_module(FILE *out, const char *source)
{
	while (*source) {
		if (text_starts(source, "import ")) {
			source = strchrnul(source, ';');
			source += strspn(source, ";\n");
			continue;
		}
		if (text_starts(source, "export "))
			source += strlen("export ");

		const char *end = strchrnul(source, '\n');

		fwrite(source, 1, (size_t)(end - source), out);
		fputc('\n', out);
		source = *end ? end + 1 : end;
	}
}

/* The last module starts the work. The others only define things, so their order is free. */
static void write_script(FILE *out, const char *const *modules, size_t count)
{
	fputs("\"use strict\";\n{\n", out);
	for (size_t i = 0; i < count; i++)
		write_module(out, modules[i]);
	fputs("}\n", out);
}

void assets_write_page_script(FILE *out)
{
	static const char *const modules[] = {
		assets_changes_js,  assets_crumbs_js,  assets_dom_js,	  assets_explorer_js,
		assets_findings_js, assets_format_js,  assets_graph_js,	  assets_header_js,
		assets_keys_js,	    assets_layout_js,  assets_numbers_js, assets_paint_js,
		assets_pattern_js,  assets_profile_js, assets_rows_js,	  assets_search_js,
		assets_shade_js,    assets_shape_js,   assets_sites_js,	  assets_timeline_js,
		assets_tooltip_js,  assets_tree_js,    assets_page_js,
	};

	write_script(out, modules, ARRAY_SIZE(modules));
}

void assets_write_svg_script(FILE *out)
{
	static const char *const modules[] = { assets_format_js, assets_pattern_js, assets_svg_js };

	write_script(out, modules, ARRAY_SIZE(modules));
}
