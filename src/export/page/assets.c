#include "export/page/assets.h"

#include "base/common.h"
#include "export/web/script.h"

EMBED(page_template, "page/assets/page.html");
EMBED(page_style, "page/assets/page.css");

EMBED(page_axis_js, "page/assets/axis.js");
EMBED(page_changes_js, "page/assets/changes.js");
EMBED(page_crumbs_js, "page/assets/crumbs.js");
EMBED(page_dom_js, "page/assets/dom.js");
EMBED(page_explorer_js, "page/assets/explorer.js");
EMBED(page_findings_js, "page/assets/findings.js");
EMBED(page_graph_js, "page/assets/graph.js");
EMBED(page_header_js, "page/assets/header.js");
EMBED(page_keys_js, "page/assets/keys.js");
EMBED(page_lanes_js, "page/assets/lanes.js");
EMBED(page_layout_js, "page/assets/layout.js");
EMBED(page_lines_js, "page/assets/lines.js");
EMBED(page_numbers_js, "page/assets/numbers.js");
EMBED(page_offers_js, "page/assets/offers.js");
EMBED(page_paint_js, "page/assets/paint.js");
EMBED(page_path_js, "page/assets/path.js");
EMBED(page_places_js, "page/assets/places.js");
EMBED(page_profile_js, "page/assets/profile.js");
EMBED(page_rows_js, "page/assets/rows.js");
EMBED(page_search_js, "page/assets/search.js");
EMBED(page_shade_js, "page/assets/shade.js");
EMBED(page_shape_js, "page/assets/shape.js");
EMBED(page_sites_js, "page/assets/sites.js");
EMBED(page_switches_js, "page/assets/switches.js");
EMBED(page_timeline_js, "page/assets/timeline.js");
EMBED(page_toolbar_js, "page/assets/toolbar.js");
EMBED(page_tooltip_js, "page/assets/tooltip.js");
EMBED(page_tree_js, "page/assets/tree.js");
EMBED(page_view_js, "page/assets/view.js");
EMBED(page_where_js, "page/assets/where.js");
EMBED(page_whole_js, "page/assets/whole.js");
EMBED(page_zoom_js, "page/assets/zoom.js");
EMBED(page_page_js, "page/assets/page.js");

void page_write_script(FILE *out)
{
	static const char *const modules[] = {
		page_changes_js,  page_crumbs_js,   page_dom_js,     page_explorer_js,
		page_findings_js, page_graph_js,    page_header_js,  page_keys_js,
		page_layout_js,	  page_numbers_js,  page_paint_js,   page_profile_js,
		page_rows_js,	  page_search_js,   page_shade_js,   page_shape_js,
		page_sites_js,	  page_timeline_js, page_tooltip_js, page_tree_js,
		page_view_js,	  page_whole_js,    page_axis_js,    page_lanes_js,
		page_places_js,	  page_switches_js, page_toolbar_js, page_zoom_js,
		page_path_js,	  page_where_js,    page_lines_js,   page_offers_js,
		page_page_js,
	};

	script_write(out, modules, ARRAY_SIZE(modules));
}
