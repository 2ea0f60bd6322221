/* Names for kernel addresses, from the kernel itself or /proc/kallsyms. */
#pragma once

#include "base/common.h"
#include "bpf/address.h"

struct kernel_symbols;

struct kernel_name {
	const char *function; /* NULL if unknown; without suffixes such as ".isra.0" */
	const char *module;   /* NULL for the kernel proper */
	uint64_t offset;      /* of the address, from the start of the kernel's or module's text */
};

/* Where the symbols come from, so that tests can supply their own. */
struct kernel_source {
	const char *kallsyms_path;
	const char *modules_path;
	/* The highest ID of a loaded BPF program, or `known` if that is higher. */
	uint32_t (*newest_program)(uint32_t known);
	/* May be NULL. Names one address, which spares most runs from reading all the symbols. */
	bool (*ask)(int program, struct address_query *query);
	int program;
};

/*
 * Never fails: where the kernel hides its addresses, every name is unknown. `program` is borrowed,
 * and comes from tracer_open_names or is -1.
 */
struct kernel_symbols *kernel_symbols_load(int program);
struct kernel_symbols *kernel_symbols_load_from(const struct kernel_source *source);
void kernel_symbols_free(struct kernel_symbols *symbols);
bool kernel_symbols_hidden(const struct kernel_symbols *symbols);

/* The strings hold until the next call. */
struct kernel_name kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address);
