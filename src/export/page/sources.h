/*
 * Finds the lines of source code behind spots. A route knows only functions, and a function may
 * wait on several of its lines, so the spans are read again to weigh each line.
 */
#pragma once

#include "export/report.h"
#include "export/spot.h"

struct source_line {
	uint32_t file; /* a string; EMPTY_STRING where the line is unknown */
	uint32_t line;
	double ns;
};

typedef VEC(struct source_line) source_lines;

struct source {
	struct spot spot;
	source_lines lines[TRAIL_STEPS]; /* for each step of the spot's stack, most time first */
	double ns;
	double state_ns[STATE_COUNT];
	uint32_t thread_name; /* of one of its threads, if `ns` is above 0 */
	bool several_names;
};

typedef VEC(struct source) source_list;

/* Given each one's spot, fills in the rest. */
void sources_find(const struct report *report, source_list *sources);
void sources_free(source_list *sources);
