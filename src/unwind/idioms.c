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
#define TEST_EAX_JNE "\x85\xc0\x75"
#define CLEAR_EBP "\x31\xed"
#define CALL_DIRECT 0xe8
#define CALL_INDIRECT 0xff
/* From the system call to the last of the test, the two jumps and the return that follow it. */
#define CLONE_TAIL_BYTES 18

/* glibc ends the table entry before the system call, since it cannot describe both threads. */
static bool is_in_clone(const struct code_window *code)
{
	for (int at = 0; at >= -CLONE_TAIL_BYTES; at--) {
		if (CODE_HAS(code, at - 5, MOV_CLONE_EAX SYSCALL) ||
		    CODE_HAS(code, at - 5, MOV_CLONE3_EAX SYSCALL))
			return true;
	}
	/* musl's, where the new thread clears its frame pointer. */
	return CODE_HAS(code, -2, SYSCALL TEST_EAX_JNE) && CODE_HAS(code, 4, CLEAR_EBP);
}

void idioms_apply(const struct code_window *code, bool is_caller, struct rule *rule)
{
	int start = CODE_HAS(code, 0, ENDBR64) ? 4 : 0;

	if (CODE_HAS(code, 0, MOV_SIGRETURN_RAX SYSCALL)) {
		set_special(rule, RULE_SIGRETURN, RULE_INTERRUPTED | RULE_NOT_CALLED);
	} else if (CODE_HAS(code, start, START_CONTEXT)) {
		set_special(rule, RULE_ROOT, RULE_NOT_CALLED);
	} else if (!is_caller && rule->kind == RULE_FRAME_POINTER && is_in_clone(code)) {
		*rule = (struct rule){ .kind = RULE_TABLE,
				       .flags = RULE_AFTER_CLONE,
				       .cfa_reg = USER_REG_SP,
				       .cfa_operand = 8,
				       .count = 1,
				       .recoveries = { { REG_RETURN, RECOVER_AT_OFFSET, -8 } } };
	}
}

/* Every return address is checked, so this does without the decoder. */
bool idioms_follows_call(const struct code_window *code)
{
	const uint8_t *end = code->bytes + CODE_BEFORE_BYTES;

	for (int bytes = 2; bytes <= 7; bytes++) {
		const uint8_t *call = end - bytes;
		int mode = call[1] >> 6, has_index = mode != 3 && (call[1] & 7) == 4;
		bool is_wide = mode == 2 || (!mode && (call[1 + has_index] & 7) == 5);

		if (call[0] == CALL_INDIRECT && (call[1] >> 3 & 7) == 2 &&
		    bytes == 2 + has_index + (is_wide ? 4 : mode == 1))
			return true;
	}
	return end[-5] == CALL_DIRECT;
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

/* fork and vfork make the same call on the old stack, but test the result in another way. */
static bool is_in_clone(const struct code_window *code)
{
	for (int at = -8; at >= -12; at -= 4) {
		if (CODE_HAS(code, at, MOV_CLONE_X8 SVC CMP_X0_ZERO) ||
		    CODE_HAS(code, at, MOV_CLONE3_X8 SVC CMP_X0_ZERO))
			return true;
	}
	/* musl's, which goes on with a cbz. */
	return CODE_HAS(code, -8, MOV_CLONE_X8 SVC) && code->bytes[CODE_BEFORE_BYTES + 3] == 0xb4;
}

bool idioms_follows_call(const struct code_window *code)
{
	const uint8_t *previous = code->bytes + CODE_BEFORE_BYTES - 4;

	/* bl, or blr with or without authentication */
	return (previous[3] & 0xfc) == 0x94 ||
	       ((previous[3] & 0xfe) == 0xd6 && previous[2] == 0x3f);
}

/* glibc's __startcontext, which only padding or another function precedes. */
static bool is_start_context(const struct code_window *code, const struct rule *rule)
{
	int start = CODE_HAS(code, 0, BTI_C) || CODE_HAS(code, 0, NOP) ? 4 : 0;
	bool follows_call = idioms_follows_call(code);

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
}

#endif
