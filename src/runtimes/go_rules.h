/* Unwind rules for Go code, from its own table and from what its runtime does with stacks. */
#pragma once

#include "elf/go_table.h"
#include "unwind/idioms.h"

/* False, with the rule untouched, unless the place is in Go code. */
bool go_rule(const struct go_table *table, uint64_t address, bool is_caller,
	     const struct code_window *code, struct rule *rule);
