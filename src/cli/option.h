/*
 * What an option is made of. To add one, write its handler and its row in the file of its group:
 * the parser and --help work from the rows.
 */
#pragma once

#include "cli/options.h"

/* The commands that take an option. */
#define FOR_RECORD (1U << COMMAND_RECORD)
#define FOR_REPORT (1U << COMMAND_REPORT)
#define FOR_DIFF (1U << COMMAND_DIFF)
#define FOR_VIEWS (FOR_RECORD | FOR_REPORT | FOR_DIFF)
#define FOR_ALL (FOR_VIEWS | 1U << COMMAND_CHECK)

/* A list of strings that ends in NULL. */
#define OPTION_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* One appearance of an option on the command line. */
struct option_use {
	struct options *options; /* what its handler changes */
	const char *spelling;	 /* for messages: "-d" or "--every" */
	const char *text;	 /* its value, or NULL */
	bool repeated;		 /* it has appeared before */
};

struct option_info {
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* as --help shows it; NULL if it takes none */
	unsigned int commands;
	struct error *(*handle)(const struct option_use *use);
	const char *help;
	const char *const *conflicts; /* long names; a pair is listed on one side only */
};

/* A section of --help. */
struct option_group {
	const char *heading;
	const struct option_info *rows;
	size_t count;
};

extern const struct option_group target_group, capture_group, view_group;

/* Finds `word`, the value or a part of it, among `choices`, which end in NULL. */
must_check struct error *option_choose(const struct option_use *use, const char *word,
				       const char *const *choices, int *choice);
/* Reads the value as a duration of at least `least_ns`. */
must_check struct error *option_period(const struct option_use *use, uint64_t least_ns,
				       uint64_t *ns);
/* Reads the value as a size within bounds. */
must_check struct error *option_size(const struct option_use *use, uint64_t least, uint64_t most,
				     uint64_t *bytes);
