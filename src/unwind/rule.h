/* How to get from a frame to its caller's, reduced to what the walker needs. */
#pragma once

#include "base/common.h"
#include "bpf/regs.h"

#define REG_BIT(number) (1ULL << (number))

#ifdef OFFCPU_X86
#define REG_RETURN USER_REG_PC
/* bx, bp, r12-r15 */
#define REGS_CALLEE_SAVED (REG_BIT(3) | REG_BIT(6) | 0xfULL << 12)
#else
#define REG_RETURN USER_REG_LR
/* x19-x29 */
#define REGS_CALLEE_SAVED (0x7ffULL << 19)
#endif
/* Where a system call returns its result: ax or x0. */
#define REG_RESULT 0

enum rule_kind {
	RULE_FRAME_POINTER, /* nothing is known about the place, so try the frame pointer */
	RULE_TABLE,
	RULE_ROOT,
	RULE_PLANTED,	/* no call leads here: a fiber's base, if a table gave the address */
	RULE_NONE,	/* there is a caller, but no safe way to find it */
	RULE_SIGRETURN, /* the kernel's signal frame is at the stack pointer */
};

enum rule_flag {
	RULE_INTERRUPTED = 1,	  /* the next frame was interrupted, and made no call */
	RULE_NOT_CALLED = 2,	  /* a return address was planted here, with no call before it */
	RULE_AFTER_CLONE = 4,	  /* the new thread is here too, on an empty stack, with result 0 */
	RULE_MAY_BE_ROOT = 8,	  /* the frame is the root if its caller is on another stack */
	RULE_GUESSED = 16,	  /* a guess: the callers count only if they lead to the root */
	RULE_LEFT_GOROUTINE = 32, /* the callers are on the goroutine's stack, if that was read */
	RULE_INFERRED = 64, /* from the instructions: the callers count only if they check out */
	RULE_UNREAD = 128,  /* the code was gone before it could be read */
};

/* What the code says of a caller that an inferred rule gave. */
enum caller_proof {
	CALLER_POSSIBLE,
	CALLER_PROVED,
	CALLER_REFUTED,
};

enum recovery_kind {
	RECOVER_AT_OFFSET,     /* saved at the CFA plus the operand */
	RECOVER_OFFSET,	       /* the CFA plus the operand */
	RECOVER_REGISTER,      /* in the register that the operand numbers */
	RECOVER_AT_EXPRESSION, /* saved where the expression that the operand numbers points */
	RECOVER_EXPRESSION,
};

struct recovery {
	uint16_t reg;
	uint16_t kind;
	int32_t operand;
};

#define CFA_BY_EXPRESSION UINT8_MAX

/* The CFA, or canonical frame address, is the caller's stack pointer. */
struct rule {
	uint8_t kind;
	uint8_t flags;
	uint8_t cfa_reg; /* or CFA_BY_EXPRESSION, which cfa_operand then numbers */
	uint8_t count;
	int32_t cfa_operand;
	struct recovery recoveries[USER_REG_COUNT]; /* a stored rule has only `count` of them */
};
