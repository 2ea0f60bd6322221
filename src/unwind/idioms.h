/* Recognises, by their instructions, where a stack begins or a signal interrupted it. */
#pragma once

#include <string.h>

#include "unwind/rule.h"

#define CODE_BEFORE_BYTES 32
#define CODE_AFTER_BYTES 16

/* The bytes on both sides of a pc or a return address. What is unknown is zeros. */
struct code_window {
	uint8_t bytes[CODE_BEFORE_BYTES + CODE_AFTER_BYTES];
};

/* Whether a string literal's bytes are at this distance from the pc. */
#define CODE_HAS(code, at, literal) \
	(!memcmp((code)->bytes + CODE_BEFORE_BYTES + (at), literal, sizeof(literal) - 1))

/* Corrects the rule that the tables gave, which is RULE_FRAME_POINTER if they gave none. */
void idioms_apply(const struct code_window *code, bool is_caller, struct rule *rule);
bool idioms_follows_call(const struct code_window *code);
