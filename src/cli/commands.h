/* The commands. Each may set the exit status; an error makes it 125 unless it is already set. */
#pragma once

#include "cli/options.h"

must_check struct error *command_record(struct options *options, int *status);
must_check struct error *command_report(const struct options *options);
must_check struct error *command_diff(const struct options *options);
must_check struct error *command_check(const struct options *options);
