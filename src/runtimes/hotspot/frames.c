#include "runtimes/hotspot/frames.h"

/* In words below an interpreted frame's pointer. HotSpot's tables leave these out. */
#define METHOD_SLOT 3ULL
#ifdef OFFCPU_X86
#define POOL_CACHE_SLOT 6ULL
#define BYTECODE_SLOT 8ULL
#define BYTECODE_REGISTER 13
#else
#define POOL_CACHE_SLOT 7ULL
#define BYTECODE_SLOT 9ULL
#define BYTECODE_REGISTER 22
#endif

/* The return address and the caller's frame pointer are the frame's top two words. */
static struct rule framed(int reg, int32_t bytes)
{
	return (struct rule){ .kind = RULE_TABLE,
			      .cfa_reg = reg,
			      .cfa_operand = bytes,
			      .count = 2,
			      .recoveries = { { REG_RETURN, RECOVER_AT_OFFSET, -8 },
					      { USER_REG_FP, RECOVER_AT_OFFSET, -16 } } };
}

/* Arguments extend the caller's frame, so the interpreter saves the stack pointer that it had. */
static struct rule interpreted(void)
{
	struct rule rule = framed(USER_REG_FP, 16);

	rule.recoveries[rule.count++] = (struct recovery){ USER_REG_SP, RECOVER_AT_OFFSET, -24 };
	return rule;
}

#ifdef OFFCPU_X86

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define SAVE_RBP "\x48\x89\x6c\x24"
#define SUB_RSP_SHORT "\x48\x83\xec"
#define SUB_RSP_LONG "\x48\x81\xec"
#define POLL_SHORT "\x49\x3b\x67" /* cmp offset(%r15),%rsp */
#define POLL_LONG "\x49\x3b\xa7"
#define JUMP_IF_ABOVE "\x0f\x87"

static struct rule frameless(int32_t bytes)
{
	struct rule rule = framed(USER_REG_SP, bytes);

	rule.count = 1;
	return rule;
}

/* How much of its frame a prologue has built so far. */
static int32_t built_bytes(const struct blob *blob, const struct code_window *code)
{
	bool subtracts = CODE_HAS(code, 0, SUB_RSP_SHORT) || CODE_HAS(code, 0, SUB_RSP_LONG);

	if (CODE_HAS(code, 0, SAVE_RBP))
		return blob->frame_bytes;
	return subtracts && CODE_HAS(code, -1, PUSH_RBP) ? 16 : 8;
}

/* A thread that was interrupted can be building its frame or taking it down. */
static void correct_leaf(const struct blob *blob, uint64_t address, const struct code_window *code,
			 struct rule *rule)
{
	/* The interpreter leaves a method by a jump. Its returns are from calls within a frame. */
	if (blob->kind == BLOB_INTERPRETER)
		return;
	if (CODE_HAS(code, 0, RET) || CODE_HAS(code, 0, POLL_SHORT) ||
	    CODE_HAS(code, 0, POLL_LONG) ||
	    (CODE_HAS(code, 0, JUMP_IF_ABOVE) && CODE_HAS(code, 6, RET)))
		*rule = frameless(8);
	else if (!blob->frame_bytes)
		return;
	else if (CODE_HAS(code, 0, POP_RBP))
		*rule = framed(USER_REG_SP, 16);
	else if (address < blob->body)
		*rule = frameless(built_bytes(blob, code));
}

#else

#define RET "\xc0\x03\x5f\xd6"

static struct rule frameless(int32_t bytes)
{
	(void)bytes;
	return (struct rule){ .kind = RULE_TABLE, .cfa_reg = USER_REG_SP };
}

/* The poll for a safepoint, three instructions, lies between the epilogue and the return. */
static void correct_leaf(const struct blob *blob, uint64_t address, const struct code_window *code,
			 struct rule *rule)
{
	if (CODE_HAS(code, 0, RET))
		*rule = frameless(0);
	else if (address < blob->body || CODE_HAS(code, 4, RET) || CODE_HAS(code, 8, RET) ||
		 CODE_HAS(code, 12, RET))
		*rule = (struct rule){ .kind = RULE_NONE };
}

#endif

struct rule frame_rule(const struct blob *blob, uint64_t address, bool is_caller,
		       const struct code_window *code)
{
	struct rule rule = { .kind = RULE_FRAME_POINTER };

	if (blob->frame_bytes)
		rule = framed(USER_REG_SP, blob->frame_bytes);
	else if (blob->kind == BLOB_INTERPRETER)
		rule = interpreted();
	else if (!is_caller && !strcmp(blob->name, "vtable chunks"))
		rule = frameless(8);
	if (!is_caller) {
		correct_leaf(blob, address, code, &rule);
		rule.flags |= RULE_GUESSED;
	}
	return rule;
}

bool frame_word(const struct user_snapshot *snapshot, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - snapshot->regs->value[USER_REG_SP];

	if (offset > snapshot->stack_bytes || snapshot->stack_bytes - offset < sizeof(*word))
		return false;
	memcpy(word, snapshot->stack + offset, sizeof(*word));
	return true;
}

bool frame_read_interpreted(const struct user_snapshot *snapshot, const struct walked_frame *frame,
			    struct interpreted_frame *found)
{
	const struct user_regs *regs = snapshot->regs;
	bool is_leaf = !frame->is_caller && frame->sp == regs->value[USER_REG_SP];

	if (!frame_word(snapshot, frame->fp - 8 * METHOD_SLOT, &found->method) ||
	    !frame_word(snapshot, frame->fp - 8 * POOL_CACHE_SLOT, &found->pool_cache) ||
	    !frame_word(snapshot, frame->fp - 8 * BYTECODE_SLOT, &found->saved_bytecode))
		return false;
	found->bytecode = frame->is_caller ? found->saved_bytecode : 0;
	if (is_leaf && regs->known & REG_BIT(BYTECODE_REGISTER))
		found->bytecode = regs->value[BYTECODE_REGISTER];
	return true;
}

bool frame_step(const struct user_snapshot *snapshot, bool is_interpreted, int32_t frame_bytes,
		struct walked_frame *frame)
{
	uint64_t top = is_interpreted ? frame->fp + 16 : frame->sp + frame_bytes, sp = top;

	if ((is_interpreted && !frame_word(snapshot, top - 24, &sp)) || sp <= frame->sp)
		return false;
	frame->sp = sp;
	return frame_word(snapshot, top - 8, &frame->pc) &&
	       frame_word(snapshot, top - 16, &frame->fp);
}
