/* Reads the command line, and explains the usual slips in it. */
#pragma once

#include "cli/options.h"

/* Checks all that can be checked without looking at the machine. Free them even after an error. */
must_check struct error *command_line_parse(int argc, char **argv, struct options *options);

/* For a command that was not found: adds a hint if its name was probably meant for offcpu. */
must_check struct error *command_line_explain_missing(struct error *error, const char *name);
