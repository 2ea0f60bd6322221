#include "unwind/walk.h"

#include <signal.h>
#include <sys/ucontext.h>

#include "bpf/goroutine.h"
#include "unwind/expression.h"

/* HotSpot's intrinsics, such as the one for String.compareTo, push registers for a while. */
#define MAX_PUSHED_BYTES 16
/* What runtime.asmcgocall takes of the thread's stack, at most. A Go caller there adds more. */
#define MAX_SWITCH_BYTES 80
/* How far above the stack pointer a copy of a lost CFA is looked for. */
#define MAX_SCANNED_BYTES 2048
/* How far it may point: past up to 2 KiB that align the frame, and the saved registers. */
#define MAX_POINTED_BYTES (2048 + 128)
#define ZEROED_PAGE_BYTES 4096
/* A larger step past the end of the copy is more likely to be a wrong one. */
#define MAX_FRAME_BYTES MIB

/* One attempt at a whole stack. */
struct route {
	rule_finder *find_rule;
	void *context;
	const struct user_snapshot *snapshot;
	uint64_t pushed_bytes; /* assumed to lie below the frame of the first guessed rule */
	size_t certain_count;  /* the frames up to the first guessed rule, or SIZE_MAX */
	size_t checked_count;  /* the frames up to the first caller that is in doubt, or SIZE_MAX */
};

struct walk {
	struct frame_state frame;
	uint64_t floor; /* the stack pointer, or the least that it can be */
	bool is_caller; /* the pc is a return address */
	bool by_table;	/* and a table that the compiler wrote led to it */
	bool ran_out;	/* the last step needed bytes past the end of the copy */
};

#ifdef OFFCPU_X86

static uint64_t strip_signature(uint64_t address)
{
	return address;
}

/* Where the kernel saved a register, from the stack pointer that a handler returns with. */
static uint64_t signal_slot(int reg)
{
	static const uint8_t slots[USER_REG_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						       REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
						       REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						       REG_R15, REG_RIP };

	return offsetof(ucontext_t, uc_mcontext.gregs) + 8 * slots[reg];
}

#else

/* xpaclri knows this machine's address size, and does nothing without pointer authentication. */
static uint64_t strip_signature(uint64_t address)
{
	register uint64_t lr __asm__("x30") = address;

	__asm__("hint #7" : "+r"(lr));
	return lr;
}

static uint64_t signal_slot(int reg)
{
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + 8 * reg;
}

#endif

static bool evaluate(const struct intern *expressions, int32_t id, const struct frame_state *frame,
		     uint64_t cfa, uint64_t *result)
{
	return expression_run(intern_key(expressions, id),
			      intern_key_size(expressions, id) / sizeof(struct operation), frame,
			      cfa, result);
}

static bool find_cfa(const struct frame_state *frame, const struct rule *rule,
		     const struct intern *expressions, uint64_t *cfa)
{
	if (rule->cfa_reg == CFA_BY_EXPRESSION)
		return evaluate(expressions, rule->cfa_operand, frame, 0, cfa);
	if (frame_get(frame, rule->cfa_reg, cfa)) {
		*cfa += rule->cfa_operand;
		return true;
	}
	/* With the stack pointer lost, the frame pointer still points at its own saved value. */
	for (size_t i = 0; rule->cfa_reg == USER_REG_SP && i < rule->count; i++) {
		const struct recovery *recovery = &rule->recoveries[i];

		if (recovery->reg == USER_REG_FP && recovery->kind == RECOVER_AT_OFFSET &&
		    frame_get(frame, USER_REG_FP, cfa)) {
			*cfa -= recovery->operand;
			return true;
		}
	}
	return false;
}

static bool recover(const struct walk *walk, const struct recovery *recovery,
		    const struct intern *expressions, uint64_t cfa, uint64_t *value)
{
	const struct frame_state *frame = &walk->frame;
	uint64_t address = cfa + recovery->operand;

	switch (recovery->kind) {
	case RECOVER_OFFSET:
		*value = address;
		return true;
	case RECOVER_REGISTER:
		return frame_get(frame, recovery->operand, value);
	case RECOVER_EXPRESSION:
		return evaluate(expressions, recovery->operand, frame, cfa, value);
	case RECOVER_AT_EXPRESSION:
		if (!evaluate(expressions, recovery->operand, frame, cfa, &address))
			return false;
	}
	/* Tables go on naming a slot after the epilogue has popped it back into its register. */
	if (!walk->is_caller && address < walk->floor && recovery->reg != USER_REG_PC)
		return frame_get(frame, recovery->reg, value);
	return frame_read(frame, address, value);
}

static bool is_past_copy(const struct frame_state *frame, uint64_t end)
{
	return end - (frame->stack_start + frame->stack_bytes) - 1 < MAX_FRAME_BYTES;
}

static bool step_by_table(struct walk *walk, const struct rule *rule,
			  const struct intern *expressions)
{
	struct frame_state *frame = &walk->frame;
	uint64_t values[USER_REG_COUNT], cfa, sp;
	uint64_t known = frame->known & REGS_CALLEE_SAVED;

	if (!find_cfa(frame, rule, expressions, &cfa))
		return false;
	walk->ran_out = is_past_copy(frame, cfa);
#ifdef OFFCPU_ARM64
	/* Until a function makes a call, its return address can be in the link register. */
	if (!walk->is_caller)
		known |= frame->known & REG_BIT(REG_RETURN);
#endif
	known |= REG_BIT(USER_REG_SP);
	for (size_t i = 0; i < rule->count; i++) {
		values[i] = 0;
		if (recover(walk, &rule->recoveries[i], expressions, cfa, &values[i]))
			known |= REG_BIT(rule->recoveries[i].reg);
		else
			known &= ~REG_BIT(rule->recoveries[i].reg);
	}
	if (!(known & REG_BIT(REG_RETURN)) || !(known & REG_BIT(USER_REG_SP)))
		return false;

	frame->value[USER_REG_SP] = cfa;
	for (size_t i = 0; i < rule->count; i++)
		frame->value[rule->recoveries[i].reg] = values[i];
	frame->value[USER_REG_PC] = strip_signature(frame->value[REG_RETURN]);
	frame->known = known | REG_BIT(USER_REG_PC);

	/* Every caller has a frame, so the walk must move up. A signal can change stacks. */
	sp = frame->value[USER_REG_SP];
	if (sp < walk->floor + walk->is_caller && !(rule->flags & RULE_INTERRUPTED))
		return false;
	walk->floor = sp;
	return true;
}

static bool step_by_frame_pointer(struct walk *walk)
{
	struct frame_state *frame = &walk->frame;
	uint64_t fp, return_address;

	if (!frame_get(frame, USER_REG_FP, &fp) || fp < walk->floor || fp % 8)
		return false;
	walk->ran_out = is_past_copy(frame, fp + 16);
	if (!frame_read(frame, fp, &frame->value[USER_REG_FP]) ||
	    !frame_read(frame, fp + 8, &return_address))
		return false;
	frame->value[USER_REG_PC] = strip_signature(return_address);
	frame->value[USER_REG_SP] = walk->floor = fp + 16;
	frame->known = REG_BIT(USER_REG_FP) | REG_BIT(USER_REG_PC);
#ifdef OFFCPU_X86
	/* Not on arm64, where the saved pair can be anywhere in the frame. */
	frame->known |= REG_BIT(USER_REG_SP);
#endif
	return true;
}

static bool step_by_signal_frame(struct walk *walk)
{
	struct frame_state *frame = &walk->frame;
	uint64_t sp;

	if (!frame_get(frame, USER_REG_SP, &sp))
		return false;
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		if (!frame_read(frame, sp + signal_slot(reg), &frame->value[reg]))
			return false;
	}
	frame->known = USER_REGS_ALL;
	walk->floor = frame->value[USER_REG_SP];
	return true;
}

static bool step(struct walk *walk, const struct rule *rule, const struct intern *expressions)
{
	bool stepped;

	walk->ran_out = false;
	walk->by_table = rule->kind == RULE_TABLE &&
			 !(rule->flags & (RULE_INFERRED | RULE_GUESSED | RULE_INTERRUPTED));
	if (rule->kind == RULE_TABLE)
		stepped = step_by_table(walk, rule, expressions);
	else if (rule->kind == RULE_SIGRETURN)
		stepped = step_by_signal_frame(walk);
	else
		stepped = rule->kind == RULE_FRAME_POINTER && step_by_frame_pointer(walk);
	walk->is_caller = !(rule->flags & RULE_INTERRUPTED);
	return stepped;
}

/*
 * Go also calls C code when it is on the thread's stack already. The goroutine is the direct caller
 * only of the first frame there.
 */
static const struct goroutine_copy *find_goroutine(const struct managed_stack *managed,
						   const struct walked_frame *frame)
{
	if (!managed || managed->kind != MANAGED_GO || !managed->count || !frame->is_caller)
		return NULL;

	const struct goroutine_copy *copy = (const void *)managed->frames;

	if (copy->bytes > managed->count * sizeof(*managed->frames) - sizeof(*copy) ||
	    copy->thread_sp - frame->sp >= MAX_SWITCH_BYTES)
		return NULL;
	return copy;
}

/* The saved pc is in a stand-in for the function that switched, with a frame of the same shape. */
static bool step_to_goroutine(const struct route *route, struct walk *walk,
			      const struct goroutine_copy *copy)
{
	struct found_rule found = route->find_rule(route->context, copy->pc, true);

	*walk = (struct walk){ .frame = { .known = REG_BIT(USER_REG_SP),
					  .value[USER_REG_SP] = copy->sp,
					  .stack = copy->stack,
					  .stack_start = copy->sp,
					  .stack_bytes = copy->bytes },
			       .floor = copy->sp,
			       .is_caller = true };
	return found.rule && step(walk, found.rule, found.expressions);
}

static bool is_root(const struct frame_state *frame, const struct rule *rule)
{
	uint64_t result;

	return rule->kind == RULE_ROOT || rule->kind == RULE_PLANTED ||
	       ((rule->flags & RULE_AFTER_CLONE) && frame_get(frame, REG_RESULT, &result) &&
		!result);
}

/* Fiber libraries end a stack with a return address of 0. A page that was not read is all zeros. */
static bool is_zero_at_base(const struct walk *walk)
{
	uint64_t page = (walk->floor - 8) & -(uint64_t)ZEROED_PAGE_BYTES, word;

	if (!walk->by_table || walk->frame.value[USER_REG_PC])
		return false;
	for (uint64_t at = page; at - page < ZEROED_PAGE_BYTES; at += 8) {
		if (frame_read(&walk->frame, at, &word) && word)
			return true;
	}
	return false;
}

#ifdef OFFCPU_X86

static bool holds_return_address(const struct route *route, const struct walk *walk, uint64_t slot)
{
	const struct rule *rule;
	uint64_t pc;

	if (!frame_read(&walk->frame, slot, &pc))
		return false;
	rule = route->find_rule(route->context, pc, true).rule;
	return rule && rule->kind == RULE_TABLE && !(rule->flags & RULE_NOT_CALLED);
}

/*
 * OpenSSL's SHA-2 keeps the stack pointer that it was called with just below the present one, where
 * no copy reaches. The frame holds that value too: a pointer up the stack to a return address.
 */
static uint64_t find_saved_sp(const struct route *route, const struct walk *walk)
{
	uint64_t saved;

	for (uint64_t at = walk->floor;
	     at - walk->floor < MAX_SCANNED_BYTES && frame_read(&walk->frame, at, &saved);
	     at += 8) {
		if (saved - at < MAX_POINTED_BYTES && holds_return_address(route, walk, saved))
			return saved;
	}
	return 0;
}

/* Where the rule cannot work and the stack shows what is meant, gives a better one in `spare`. */
static const struct rule *mend(const struct route *route, const struct walk *walk,
			       struct found_rule found, struct rule *spare)
{
	const struct rule *rule = found.rule;
	uint64_t slot, unused;
	bool is_cfa_lost = rule->kind == RULE_TABLE && rule->cfa_reg == CFA_BY_EXPRESSION &&
			   !walk->is_caller &&
			   !find_cfa(&walk->frame, rule, found.expressions, &unused);

	if (!is_cfa_lost && !(rule->flags & RULE_UNREAD))
		return rule;
	/* Looking up another rule may move this one. */
	memcpy(spare, rule,
	       offsetof(struct rule, recoveries) + rule->count * sizeof(struct recovery));
	if (is_cfa_lost) {
		slot = find_saved_sp(route, walk);
	} else {
		/*
		 * The smallest frame, which only aligns the stack, need not be a frame pointer's.
		 */
		slot = walk->floor + 8;
		if (walk->frame.value[USER_REG_FP] == walk->floor ||
		    !holds_return_address(route, walk, slot))
			return spare;
		spare->recoveries[spare->count++] =
			(struct recovery){ REG_RETURN, RECOVER_AT_OFFSET, -8 };
	}
	if (slot) {
		spare->kind = RULE_TABLE;
		spare->flags = RULE_INFERRED;
		spare->cfa_reg = USER_REG_SP;
		spare->cfa_operand = (int32_t)(slot + 8 - walk->floor);
	}
	return spare;
}

#else

static const struct rule *mend(const struct route *route, const struct walk *walk,
			       struct found_rule found, struct rule *spare)
{
	(void)route, (void)walk, (void)spare;
	return found.rule;
}

#endif

static void start_walk(struct walk *walk, const struct user_snapshot *snapshot)
{
	const struct user_regs *regs = snapshot->regs;

	walk->frame.known = regs->known;
	memcpy(walk->frame.value, regs->value, sizeof(walk->frame.value));
	walk->frame.stack = snapshot->stack;
	walk->frame.stack_start = walk->floor = regs->value[USER_REG_SP];
	walk->frame.stack_bytes = regs->known & REG_BIT(USER_REG_SP) ? snapshot->stack_bytes : 0;
	walk->is_caller = walk->by_table = walk->ran_out = false;
}

/* The stack holds return addresses of calls that have ended, and a wrong rule can find one. */
static bool accept_caller(struct route *route, caller_checker *check,
			  const struct walked_stack *stack, const struct walk *walk)
{
	const struct walked_frame *callee = &stack->frames.items[stack->frames.count - 1];
	enum caller_proof evidence = check ? check(route->context, callee->pc, callee->is_caller,
						   walk->frame.value[USER_REG_PC])
					   : CALLER_POSSIBLE;

	if (evidence != CALLER_PROVED)
		route->checked_count = MIN(route->checked_count, stack->frames.count);
	return evidence != CALLER_REFUTED;
}

/* Returns the pc without code at which it stopped, or 0. */
static uint64_t follow(struct route *route, struct walked_stack *stack)
{
	const struct managed_stack *managed = route->snapshot->managed;
	struct walk walk;

	stack->frames.count = 0;
	stack->reached_root = stack->ran_out = false;
	route->certain_count = route->checked_count = SIZE_MAX;
	start_walk(&walk, route->snapshot);
	while (stack->frames.count < WALK_MAX_FRAMES) {
		struct walked_frame frame = { .pc = walk.frame.value[USER_REG_PC],
					      .is_caller = walk.is_caller };
		struct found_rule found =
			route->find_rule(route->context, frame.pc, frame.is_caller);
		struct rule spare;
		const struct rule *rule = found.rule ? mend(route, &walk, found, &spare) : NULL;

		if (!rule && is_zero_at_base(&walk)) {
			stack->reached_root = true;
			break;
		}
		if (rule && rule->kind == RULE_PLANTED && !walk.by_table)
			break;
		frame_get(&walk.frame, USER_REG_SP, &frame.sp);
		frame_get(&walk.frame, USER_REG_FP, &frame.fp);
		frame.follows_call = rule && frame.is_caller && !(rule->flags & RULE_NOT_CALLED);
		if (rule || !stack->frames.count)
			vec_push(&stack->frames, frame);
		if (!rule)
			return frame.pc;
		if (route->snapshot->regs->abi != USER_ABI_64)
			break;
		if ((rule->flags & RULE_GUESSED) && route->certain_count == SIZE_MAX) {
			route->certain_count = stack->frames.count;
			walk.frame.value[USER_REG_SP] += route->pushed_bytes;
		}
		if (rule->flags & RULE_INTERRUPTED)
			route->checked_count = SIZE_MAX;
		if (rule->flags & RULE_LEFT_GOROUTINE) {
			const struct goroutine_copy *copy = find_goroutine(take(managed), &frame);

			if (copy && step_to_goroutine(route, &walk, copy))
				continue;
			if (copy)
				break;
		}
		stack->reached_root = is_root(&walk.frame, rule);
		if (stack->reached_root)
			break;
		if (!step(&walk, rule, found.expressions)) {
			stack->reached_root = rule->flags & RULE_MAY_BE_ROOT;
			stack->ran_out = walk.ran_out;
			if (walk.ran_out)
				route->checked_count = SIZE_MAX;
			break;
		}
		if ((rule->flags & RULE_INFERRED) &&
		    !accept_caller(route, rule == &spare ? NULL : found.check_caller, stack, &walk))
			break;
	}
	return 0;
}

uint64_t walk_stack(const struct user_snapshot *snapshot, rule_finder *find_rule, void *context,
		    struct walked_stack *stack)
{
	struct route route = { .find_rule = find_rule, .context = context, .snapshot = snapshot };
	uint64_t missing = follow(&route, stack);

	/* A guessed rule that found no caller is tried again, as if registers had been pushed. */
	while (stack->frames.count == route.certain_count &&
	       route.pushed_bytes < MAX_PUSHED_BYTES) {
		route.pushed_bytes += 8;
		follow(&route, stack);
	}

	size_t trusted_count = MIN(route.certain_count, route.checked_count);

	if (!stack->reached_root)
		stack->frames.count = MIN(stack->frames.count, trusted_count);
	return missing;
}
