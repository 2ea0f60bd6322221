/* The parser behind kernel.h. */
#pragma once

#include "stacks/kernel.h"

/* Takes the texts of /proc/kallsyms and /proc/modules, and writes over both. Either may be NULL. */
struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules);

struct kernel_source {
	const char *kallsyms_path;
	const char *modules_path;
	/* The highest ID of a loaded BPF program, or `known` if that is higher. */
	uint32_t (*newest_program)(uint32_t known);
};

struct kernel_symbols *kernel_symbols_load_from(const struct kernel_source *source);
