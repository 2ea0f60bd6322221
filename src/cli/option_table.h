/* All the options, in the order of --help. */
#pragma once

#include <stdio.h>

#include "cli/option.h"

/* NULL past the last. */
const struct option_info *option_table_row(size_t index);
void option_table_write_help(FILE *out);
