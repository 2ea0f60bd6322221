/* Where kernel.h gets its symbols. */
#pragma once

#include "symbols/kernel.h"

struct kernel_source {
	const char *kallsyms_path;
	const char *modules_path;
	/* The highest ID of a loaded BPF program, or `known` if that is higher. */
	uint32_t (*newest_program)(uint32_t known);
};

struct kernel_symbols *kernel_symbols_load_from(const struct kernel_source *source);
