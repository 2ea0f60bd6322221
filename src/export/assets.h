/* The files of assets/, embedded at build time. */
#pragma once

#include <stdio.h>

extern const char assets_page_html[];
extern const char assets_page_css[];
extern const char assets_svg_css[];

/* Each writes its modules as one classic script. */
void assets_write_page_script(FILE *out);
void assets_write_svg_script(FILE *out);
