/* One module's unwind rules, each worked out the first time that its place is met. */
#pragma once

#include "base/intern.h"
#include "elf/cfi.h"
#include "runtimes/generated_rules.h"

struct go_table;
struct module;

struct rules {
	struct rule_slot {
		uint64_t key;	 /* 0 while empty */
		uint64_t offset; /* in the bytes of `distinct` */
	} * slots;
	size_t slot_count; /* a power of two */
	size_t used;
	struct intern distinct;
	struct intern expressions; /* arrays of struct operation */
	struct cfi tables[CFI_KIND_COUNT];
	bool loaded[CFI_KIND_COUNT];
	struct go_table *go;
	bool go_loaded;
	struct generated_rules generated; /* in place of the rest, for code that no file backs */
};

/* The rule at a pc, or for the call before a return address. It holds until the next call. */
const struct rule *rules_find(struct module *module, uint64_t address, bool is_caller);
void rules_free(struct rules *rules);
