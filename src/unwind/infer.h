/* Works out the rule for code without a table from its instructions. */
#pragma once

#include "base/intern.h"
#include "unwind/paths.h"

/* No inference decodes more instructions than this, and one search's worth. */
#define INFER_MAX_INSTRUCTIONS 32768

/* For any code. The rule is RULE_NONE if the instructions do not tell. */
void infer_rule(struct code_source *code, uint64_t address, bool is_caller,
		struct intern *expressions, struct rule *rule);
/*
 * For a JIT's code, which keeps a frame pointer and no calling convention. Changes the rule only
 * if the next few instructions show that the frame pointer is not this function's.
 */
void infer_unframed(struct code_source *code, uint64_t address, bool is_caller, struct rule *rule);
