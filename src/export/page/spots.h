/* Where the page's findings and sites lead, for assets/where.js. */
#pragma once

#include "export/page/sources.h"

/* Writes the spot's place in `sources`, or -1 if it leads nowhere. */
void page_spot_refer(struct json *json, const char *key, source_list *sources, struct spot spot);
/* Writes all the spots that have been referred to, with their lines of code. */
void page_spots_write(struct json *json, const struct report *report, source_list *sources);
