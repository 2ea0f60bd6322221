/* The output formats, by name and by the ending of a file's name. */
#pragma once

#include <stdio.h>

#include "export/comparison.h"

struct format {
	const char *name;
	const char *ending;
	/* Leaves write errors in `out`. NULL for the recording, which no report makes. */
	struct error *(*write)(FILE *out, const struct report *report);
	void (*write_comparison)(FILE *out, const struct comparison *comparison); /* or NULL */
};

must_check struct error *format_by_name(const char *name, const struct format **format);
/* By the name's ending, in any case of letters. */
must_check struct error *format_by_path(const char *path, const struct format **format);
/* Where that ending starts, or else the end of the path. */
const char *format_ending_in(const char *path);
/*
 * The format that a name suggests but does not pick, as x-trace.json suggests trace and picks
 * json; or NULL.
 */
const struct format *format_nearly_named(const char *path);
bool format_uses_flame(const struct format *format);
bool format_shows_tasks(const struct format *format);
