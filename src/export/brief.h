/* Shortens clean text, and keeps the parts that tell one name from another. */
#pragma once

#include <stddef.h>

/* The caller frees each of these. ".." marks what was left out. */

/* Cuts the middle. */
char *brief_name(const char *name, size_t columns);
/* Folds template arguments first: "std::vector<..>::push_back". */
char *brief_function(const char *function, size_t columns);
/* Gives up the program's directory first, and then options, since operands say more. */
char *brief_command(const char *command, size_t columns);
