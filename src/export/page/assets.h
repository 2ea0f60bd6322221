/* The page's template, style and script, from assets/. */
#pragma once

#include <stdio.h>

extern const char page_template[];
extern const char page_style[];

void page_write_script(FILE *out);
