/* Every option, once: for parsing it and for --help. */
#pragma once

#include <stdio.h>

#include "base/common.h"

enum option_id {
	OPTION_PID,
	OPTION_TID,
	OPTION_CGROUP,
	OPTION_ALL,
	OPTION_TREE,
	OPTION_NO_CHILDREN,
	OPTION_USER,
	OPTION_DURATION,
	OPTION_EVERY,
	OPTION_FREQUENCY,
	OPTION_EVENT,
	OPTION_THRESHOLD,
	OPTION_SAMPLER,
	OPTION_PER_THREAD,
	OPTION_STACK_SIZE,
	OPTION_BUFFER_SIZE,
	OPTION_RESUME_HOOK,
	OPTION_OUTPUT,
	OPTION_FORMAT,
	OPTION_STATE,
	OPTION_THREAD,
	OPTION_MIN_WAIT,
	OPTION_MAX_WAIT,
	OPTION_FROM,
	OPTION_TO,
	OPTION_WAKERS,
	OPTION_HIDE_IDLE,
	OPTION_LINES,
	OPTION_LABEL,
	OPTION_WEIGHT,
	OPTION_NORMALISE,
	OPTION_NORMALIZE,
	OPTION_VERBOSE,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COUNT,
};

/* A bit for each enum command that takes an option. */
#define FOR_RECORD 0x1
#define FOR_REPORT 0x2
#define FOR_DIFF 0x4
#define FOR_CHECK 0x8
#define FOR_VIEWS (FOR_RECORD | FOR_REPORT | FOR_DIFF)
#define FOR_ALL (FOR_VIEWS | FOR_CHECK)

struct option_info {
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* or NULL */
	unsigned int commands;
	const char *help;
	const char *heading; /* of the group in --help that it starts */
};

extern const struct option_info option_table[OPTION_COUNT];

void option_table_write_help(FILE *out);
