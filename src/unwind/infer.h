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
 * Follows the call before a return address, to see if it leads to `address` with the frame that
 * `rule` gives there. If that place is in another file, `address` is 0 and `rule` is not read.
 */
enum caller_proof infer_check_call(struct code_source *code, uint64_t return_address,
				   uint64_t address, bool is_caller, const struct rule *rule);
/* Whether the way from here to a return passes no call, which might be one that never returns. */
bool infer_returns_plainly(struct code_source *code, uint64_t address, bool is_caller);
/*
 * For a JIT's code, which keeps a frame pointer and no calling convention. Changes the rule only
 * if the next few instructions show that the frame pointer is not this function's.
 */
void infer_unframed(struct code_source *code, uint64_t address, bool is_caller, struct rule *rule);
