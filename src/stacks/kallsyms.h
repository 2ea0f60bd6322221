/* The parser behind kernel.h. */
#pragma once

#include "stacks/kernel.h"

/* Takes the texts of /proc/kallsyms and /proc/modules, and writes over both. Either may be NULL. */
struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules);
