/* Reduces a row of call frame information, as libdw gives it, to a rule. */
#pragma once

#include <elfutils/libdw.h>

#include "base/intern.h"
#include "unwind/rule.h"

/* Adds the rule's expressions to the table. A row that makes no sense leaves the rule untouched. */
void cfi_rule_reduce(struct intern *expressions, Dwarf_Frame *row, struct rule *rule);
