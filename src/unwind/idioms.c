#include "unwind/idioms.h"

static void set_special(struct rule *rule, enum rule_kind kind, unsigned int flags)
{
	*rule = (struct rule){ .kind = kind, .flags = flags };
}

#ifdef OFFCPU_X86

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SYSCALL "\x0f\x05"
#define MOV_SIGRETURN_RAX "\x48\xc7\xc0\x0f\0\0\0"
#define MOV_CLONE_EAX "\xb8\x38\0\0\0"
#define MOV_CLONE3_EAX "\xb8\xb3\x01\0\0"
#define START_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24" /* mov %rbx,%rsp; mov (%rsp),%rdi */
#define PUSH_RBP "\x55"
#define MOV_RSP_RBP "\x48\x89\xe5"
#define RET "\xc3"
#define JMP_THROUGH_GOT "\xff\x25"
/* From the system call to the last of the test, the two jumps and the return that follow it. */
#define CLONE_TAIL_BYTES 18

static void set_frameless(struct rule *rule, int pushed_bytes)
{
	*rule = (struct rule){ .kind = RULE_TABLE,
			       .cfa_reg = USER_REG_SP,
			       .cfa_operand = 8 + pushed_bytes,
			       .count = 1,
			       .recoveries = { { REG_RETURN, RECOVER_AT_OFFSET, -8 } } };
}

/* glibc ends the table entry before the system call, since it cannot describe both threads. */
static bool is_in_clone(const struct code_window *code)
{
	for (int at = 0; at >= -CLONE_TAIL_BYTES; at--) {
		if (CODE_HAS(code, at - 5, MOV_CLONE_EAX SYSCALL) ||
		    CODE_HAS(code, at - 5, MOV_CLONE3_EAX SYSCALL))
			return true;
	}
	return false;
}

void idioms_apply(const struct code_window *code, bool is_caller, struct rule *rule)
{
	int start = CODE_HAS(code, 0, ENDBR64) ? 4 : 0;

	if (CODE_HAS(code, 0, MOV_SIGRETURN_RAX SYSCALL)) {
		set_special(rule, RULE_SIGRETURN, RULE_INTERRUPTED | RULE_NOT_CALLED);
	} else if (CODE_HAS(code, start, START_CONTEXT)) {
		set_special(rule, RULE_ROOT, RULE_NOT_CALLED);
	} else if (is_caller || rule->kind != RULE_FRAME_POINTER) {
		return;
	} else if (is_in_clone(code)) {
		set_frameless(rule, 0);
		rule->flags = RULE_AFTER_CLONE;
	} else if (CODE_HAS(code, start, PUSH_RBP MOV_RSP_RBP) || CODE_HAS(code, 0, RET) ||
		   CODE_HAS(code, start, JMP_THROUGH_GOT)) {
		set_frameless(rule, 0);
	} else if (CODE_HAS(code, -1, PUSH_RBP MOV_RSP_RBP)) {
		set_frameless(rule, 8);
	}
}

#else

#define SVC "\x01\0\0\xd4"
#define MOV_SIGRETURN_X8 "\x68\x11\x80\xd2"
#define MOV_CLONE_X8 "\x88\x1b\x80\xd2"
#define MOV_CLONE3_X8 "\x68\x36\x80\xd2"
#define CMP_X0_ZERO "\x1f\0\0\xf1"
#define MOV_X19_X0 "\xe0\x03\x13\xaa"
#define BTI_C "\x5f\x24\x03\xd5"
#define NOP "\x1f\x20\x03\xd5"
#define BR_X17 "\x20\x02\x1f\xd6"
#define RET "\xc0\x03\x5f\xd6"

/* fork and vfork make the same call on the old stack, but test the result in another way. */
static bool is_in_clone(const struct code_window *code)
{
	for (int at = -8; at >= -12; at -= 4) {
		if (CODE_HAS(code, at, MOV_CLONE_X8 SVC CMP_X0_ZERO) ||
		    CODE_HAS(code, at, MOV_CLONE3_X8 SVC CMP_X0_ZERO))
			return true;
	}
	return false;
}

/* Linkers write no table for the PLT, whose entries all end in this branch. */
static bool is_in_plt(const struct code_window *code)
{
	return CODE_HAS(code, 0, BR_X17) || CODE_HAS(code, 4, BR_X17) ||
	       CODE_HAS(code, 8, BR_X17) || CODE_HAS(code, 12, BR_X17);
}

/* glibc's __startcontext, which only padding or another function precedes. */
static bool is_start_context(const struct code_window *code, const struct rule *rule)
{
	int start = CODE_HAS(code, 0, BTI_C) || CODE_HAS(code, 0, NOP) ? 4 : 0;
	const uint8_t *previous = code->bytes + CODE_BEFORE_BYTES - 4;
	bool follows_call = (previous[3] & 0xfc) == 0x94 || (previous[3] & 0xfe) == 0xd6;

	return CODE_HAS(code, start, MOV_X19_X0) && (!follows_call || rule->kind != RULE_TABLE) &&
	       code->bytes[CODE_BEFORE_BYTES + start + 7] == 0xb5; /* cbnz */
}

void idioms_apply(const struct code_window *code, bool is_caller, struct rule *rule)
{
	if (CODE_HAS(code, 0, MOV_SIGRETURN_X8 SVC))
		set_special(rule, RULE_SIGRETURN, RULE_INTERRUPTED | RULE_NOT_CALLED);
	else if (is_caller && is_start_context(code, rule))
		set_special(rule, RULE_ROOT, RULE_NOT_CALLED);
	else if (!is_caller && is_in_clone(code))
		rule->flags |= RULE_AFTER_CLONE;
	else if (!is_caller && rule->kind == RULE_FRAME_POINTER &&
		 (is_in_plt(code) || CODE_HAS(code, 0, RET)))
		*rule = (struct rule){ .kind = RULE_TABLE, .cfa_reg = USER_REG_SP };
}

#endif
