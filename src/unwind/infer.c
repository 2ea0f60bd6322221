/*
 * The way from a pc to a return undoes the frame, and so describes it. Where there is no such way,
 * the way from the function's start to the pc builds the frame. Neither needs a symbol.
 */
#include "unwind/infer.h"

#include <dwarf.h>

#include "unwind/expression.h"

#define FIRST_START_DISTANCE_BYTES 256
#define MAX_START_DISTANCE_BYTES 4096
/* Functions do not nest, so the search for a start ends when it has passed a few whole ones. */
#define MAX_OTHER_FUNCTIONS 2
#define MAX_UNFRAMED_INSTRUCTIONS 8

#ifdef OFFCPU_X86
#define CALL_PUSHES_BYTES 8
#define DIRECT_CALL_BYTES 5
#define INSTRUCTION_MIN_BYTES 1
#else
#define CALL_PUSHES_BYTES 0
#define DIRECT_CALL_BYTES 4
#define INSTRUCTION_MIN_BYTES 4
#endif

struct inference {
	struct code_source *code;
	uint64_t address;
	bool is_caller;
	struct intern *expressions; /* NULL if the rule must do without */
	struct rule *rule;
	uint64_t callee;	 /* of the call before a return address, if it is known */
	size_t count;		 /* of the instructions visited */
	bool calls_later;	 /* some path from the pc makes a call */
	bool met_switch;	 /* so some code of the function was out of reach */
	bool is_frameless;	 /* some start leads to the pc without making a frame */
	bool takes_computed;	 /* a jump through a register counts as a tail call */
	bool met_prologue;	 /* of a function that starts before the pc */
	bool is_nearest;	 /* the present start is the first that can have one */
	bool left_function;	 /* the present start makes a frame and returns before the pc */
	bool is_mid_instruction; /* the pc is, so no start leads to it */
	size_t other_function_count;
	struct rule at_switch; /* in that function, if it has a jump table */
	enum caller_proof evidence;
};

static bool is_spent(const struct inference *inference)
{
	return inference->code->decoded_count >= INFER_MAX_INSTRUCTIONS;
}

static enum verdict visit_callee(void *context, const struct path *path,
				 const struct instruction *instruction)
{
	(void)path;
	if (instruction->flow == FLOW_CALL || is_spent(context))
		return PATH_DROP;
	return instruction->flow == FLOW_RETURN ? PATH_FOUND : PATH_GO_ON;
}

/* Compilers leave the stack unaligned only for a callee that they know to be simple. */
static bool is_simple(struct inference *inference, uint64_t callee)
{
	struct path path;

	path_start(&path, callee);
	return callee && paths_search(inference->code, &path, visit_callee, inference);
}

/*
 * Calls are made a multiple of 16 bytes from the CFA. A path that breaks this has run past a call
 * that never returns and into the next function, or has started in the middle of one.
 */
static bool calls_are_aligned(struct inference *inference, const struct path *path, int32_t cfa)
{
	const struct passed_calls *odd = &path->calls[!(cfa / 8 & 1)];

	for (size_t i = 0; i < odd->count; i++) {
		if (odd->are_untold || !is_simple(inference, odd->targets[i]))
			return false;
	}
	return true;
}

/* If a call never returns, what follows it belongs to other code. So the call stands for both. */
static bool has_arrived(const struct inference *inference, const struct path *path,
			const struct instruction *instruction)
{
	if (!inference->is_caller)
		return path->pc == inference->address;
	return instruction->flow == FLOW_CALL && instruction->next == inference->address;
}

static uint64_t callee_before(struct code_source *code, uint64_t return_address)
{
	struct instruction call;

	if (!code_decode(code, return_address - DIRECT_CALL_BYTES, &call))
		return 0;
	return call.flow == FLOW_CALL && call.next == return_address ? call.target : 0;
}

static int32_t add_expression(struct intern *expressions, struct value value)
{
	struct operation operations[3 + 3 * ARRAY_SIZE(value.at)];
	size_t count = 0;

	memset(operations, 0, sizeof(operations));
	operations[count++].code = DW_OP_bregx;
	operations[0].first = value.reg;
	for (int i = 0; i <= value.loads; i++) {
		operations[count].code = DW_OP_plus_uconst;
		operations[count++].first = (int64_t)(i < value.loads ? value.at[i] : value.offset);
		if (i < value.loads)
			operations[count++].code = DW_OP_deref;
	}
	return (int32_t)intern_add(expressions, operations, count * sizeof(*operations));
}

/* What is not in a register or in the frame is given as a register that is never known. */
static struct recovery recovery_of(int reg, struct value value, struct value cfa)
{
	struct value slot = value;

	if (value.kind != VALUE_DERIVED || value.offset)
		return (struct recovery){ reg, RECOVER_REGISTER, REG_OTHER };
	if (!value.loads)
		return (struct recovery){ reg, RECOVER_REGISTER, value.reg };
	slot.offset = slot.at[--slot.loads];
	slot.at[slot.loads] = 0;
	if (!values_share_base(slot, cfa))
		return (struct recovery){ reg, RECOVER_REGISTER, REG_OTHER };
	return (struct recovery){ reg, RECOVER_AT_OFFSET, slot.offset - cfa.offset };
}

static bool is_lost(struct recovery recovery)
{
	return recovery.kind == RECOVER_REGISTER && recovery.operand == REG_OTHER;
}

/* The path has come to where the function leaves, with its caller's registers put back. */
static bool describe_exit(struct inference *inference, const struct path *path)
{
	struct value sp = path->regs[USER_REG_SP], cfa = value_plus(sp, CALL_PUSHES_BYTES);
	struct value to = CALL_PUSHES_BYTES ? path_load(path, sp) : path->regs[REG_RETURN];
	struct rule rule = { .kind = RULE_TABLE, .flags = RULE_INFERRED };

	if (cfa.kind != VALUE_DERIVED || (cfa.loads && !inference->expressions) ||
	    (value_is_near(sp, USER_REG_SP) && sp.offset < 0))
		return false;
	rule.recoveries[rule.count++] = recovery_of(REG_RETURN, to, cfa);
	if (is_lost(rule.recoveries[0]) || (inference->is_caller && !to.loads) ||
	    (value_is_near(cfa, USER_REG_SP) && !calls_are_aligned(inference, path, cfa.offset)))
		return false;
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		struct value value = path->regs[reg];

		if ((REGS_CALLEE_SAVED & REG_BIT(reg)) &&
		    (!value_is_near(value, reg) || value.offset))
			rule.recoveries[rule.count++] = recovery_of(reg, value, cfa);
	}
	rule.cfa_reg = cfa.loads ? CFA_BY_EXPRESSION : cfa.reg;
	rule.cfa_operand = cfa.loads ? add_expression(inference->expressions, cfa) : cfa.offset;
	rule.flags |= inference->rule->flags;
	*inference->rule = rule;
	return true;
}

static enum verdict visit_to_exit(void *context, const struct path *path,
				  const struct instruction *instruction)
{
	struct inference *inference = context;
	struct value sp = path->regs[USER_REG_SP];
	enum flow flow = instruction->flow;
	/* A switch does not follow an epilogue. */
	bool is_tail_call = flow == FLOW_COMPUTED && inference->takes_computed &&
			    (!value_is_near(sp, USER_REG_SP) || sp.offset > 0);

	if (is_spent(inference))
		return PATH_DROP;
	inference->calls_later |= flow == FLOW_CALL;
	if (flow == FLOW_RETURN || flow == FLOW_LINKED || is_tail_call)
		return describe_exit(inference, path) ? PATH_FOUND : PATH_DROP;
	return PATH_GO_ON;
}

static bool search_from_pc(struct inference *inference, path_visitor *visit)
{
	struct path path;

	path_start(&path, inference->address);
	if (inference->is_caller)
		path_note_call(&path, inference->callee);
	return paths_search(inference->code, &path, visit, inference);
}

static struct recovery find_entry_value(const struct path *path, int reg)
{
	for (size_t i = 0; i < path->saved_count; i++) {
		const struct saved *saved = &path->saved[i];

		if (value_is_near(saved->value, reg) && !saved->value.offset &&
		    value_is_near(saved->address, USER_REG_SP) && saved->address.offset < 0)
			return (struct recovery){ reg, RECOVER_AT_OFFSET,
						  saved->address.offset - CALL_PUSHES_BYTES };
	}
	bool is_unchanged = value_is_near(path->regs[reg], reg) && !path->regs[reg].offset;

	return (struct recovery){ reg, RECOVER_REGISTER, is_unchanged ? reg : REG_OTHER };
}

/* Code that only spins or jumps on, with no sign of a frame. */
static bool is_stub(const struct inference *inference)
{
	return !inference->is_caller && inference->is_frameless && !inference->calls_later;
}

/* The path has come from what may be the function's start to the pc. */
static bool describe_entry(struct inference *inference, const struct path *path, struct rule *out)
{
	struct value fp = path->regs[USER_REG_FP];
	bool is_framed =
		value_is_near(fp, USER_REG_SP) && value_is_near(path_load(path, fp), USER_REG_FP);
	struct value base = is_framed ? fp : path->regs[USER_REG_SP];
	struct rule rule = { .kind = RULE_TABLE,
			     .flags = RULE_INFERRED,
			     .cfa_reg = is_framed ? USER_REG_FP : USER_REG_SP,
			     .cfa_operand = CALL_PUSHES_BYTES - base.offset };

	if (!value_is_near(base, USER_REG_SP) || base.offset > 0 ||
	    (path->may_have_overrun && is_stub(inference)))
		return false;
	rule.recoveries[rule.count++] =
		CALL_PUSHES_BYTES ? (struct recovery){ REG_RETURN, RECOVER_AT_OFFSET, -8 }
				  : find_entry_value(path, REG_RETURN);
	if (is_lost(rule.recoveries[0]) || !calls_are_aligned(inference, path, CALL_PUSHES_BYTES))
		return false;
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		if (REGS_CALLEE_SAVED & REG_BIT(reg))
			rule.recoveries[rule.count++] = find_entry_value(path, reg);
	}
	/* Any block in the middle of a function looks like a start that makes no frame. */
	inference->is_frameless |= !base.offset;
	if (base.offset)
		*out = rule;
	return base.offset;
}

/* The call before a return address must be aligned like those on the way to it. */
static bool describe_place(struct inference *inference, const struct path *path, struct rule *out)
{
	struct path called = *path;

	if (inference->is_caller && value_is_near(path->regs[USER_REG_SP], USER_REG_SP))
		path_note_call(&called, inference->callee);
	if (inference->is_caller)
		called.regs[REG_RETURN] = (struct value){ 0 };
	return describe_entry(inference, &called, out);
}

static enum verdict visit_to_pc(void *context, const struct path *path,
				const struct instruction *instruction)
{
	struct inference *inference = context;
	struct value sp = path->regs[USER_REG_SP];

	if (is_spent(inference) || (value_is_near(sp, USER_REG_SP) && sp.offset > 0))
		return PATH_DROP;
	inference->met_switch |= instruction->flow == FLOW_COMPUTED && sp.offset;
	inference->left_function |= instruction->flow == FLOW_RETURN && path->saved_count &&
				    value_is_near(sp, USER_REG_SP) && !sp.offset &&
				    path->pc < inference->address;
	/* A push alone is no prologue: compilers load small constants with a push and a pop. */
	if ((instruction->flow == FLOW_CALL || instruction->flow == FLOW_COMPUTED) &&
	    sp.offset < 0 && path->pc < inference->address) {
		inference->met_prologue |= !path->calls[0].count && !path->calls[1].count;
		if (instruction->flow == FLOW_COMPUTED && inference->is_caller &&
		    inference->is_nearest && inference->met_prologue &&
		    inference->at_switch.kind != RULE_TABLE)
			describe_place(inference, path, &inference->at_switch);
	}
	if (has_arrived(inference, path, instruction))
		return describe_place(inference, path, inference->rule) ? PATH_FOUND : PATH_DROP;
	return PATH_GO_ON;
}

static bool may_look_back(const struct inference *inference)
{
	return !is_spent(inference) && !inference->is_mid_instruction &&
	       inference->other_function_count < MAX_OTHER_FUNCTIONS;
}

/* A function starts after padding, or after an instruction that need not go on. Nearest first. */
static bool search_from_starts_in(struct inference *inference, uint64_t at, uint64_t *end)
{
	VEC(uint64_t) starts = { 0 };
	bool may_start = !at, found = false;

	while (at < *end && may_look_back(inference)) {
		struct instruction instruction;

		/*
		 * The last zeros of a gap would take the next function's first bytes as operands.
		 */
		if (!code_decode(inference->code, at, &instruction) ||
		    (may_start && INSTRUCTION_MIN_BYTES == 1 &&
		     !inference->code->block[at % CODE_BLOCK_BYTES]))
			instruction = (struct instruction){ .flow = FLOW_TRAP,
							    .next = at + INSTRUCTION_MIN_BYTES };
		if (instruction.next < at)
			break;
		inference->is_mid_instruction |=
			at < inference->address && inference->address < instruction.next;
		if (instruction.flow != FLOW_PADDING) {
			if (may_start && instruction.flow != FLOW_TRAP)
				vec_push(&starts, at);
			may_start = instruction.flow == FLOW_CALL || instruction.flow >= FLOW_JUMP;
		}
		at = instruction.next;
	}
	while (starts.count && !found && may_look_back(inference)) {
		struct path path;

		*end = starts.items[--starts.count];
		path_start(&path, *end);
		inference->is_nearest = !inference->met_prologue;
		found = paths_search(inference->code, &path, visit_to_pc, inference);
		inference->other_function_count += inference->left_function;
		inference->left_function = false;
	}
	vec_free(&starts);
	return found;
}

/* Most functions are short, so the nearest bytes are read first. */
static bool search_from_starts(struct inference *inference)
{
	uint64_t end = inference->address + !inference->is_caller;

	for (uint64_t bytes = FIRST_START_DISTANCE_BYTES; bytes <= MAX_START_DISTANCE_BYTES;
	     bytes *= 4) {
		if (search_from_starts_in(inference, minus_or_zero(inference->address, bytes),
					  &end))
			return true;
	}
	return false;
}

/* What starts a thread or a fiber saves nothing, and after its one call exits or traps. */
static enum verdict visit_to_dead_end(void *context, const struct path *path,
				      const struct instruction *instruction)
{
	const struct inference *inference = context;

	if (path_exits_thread(path, instruction) ||
	    (instruction->flow == FLOW_TRAP && !inference->met_switch && !is_spent(inference)))
		return PATH_FOUND;
	return instruction->flow <= FLOW_PADDING ? PATH_GO_ON : PATH_DROP;
}

void infer_rule(struct code_source *code, uint64_t address, bool is_caller,
		struct intern *expressions, struct rule *rule)
{
	struct inference inference = { .code = code,
				       .address = address,
				       .is_caller = is_caller,
				       .expressions = expressions,
				       .rule = rule,
				       .callee = is_caller ? callee_before(code, address) : 0 };

	rule->kind = RULE_NONE;
	if (search_from_pc(&inference, visit_to_exit))
		return;
	inference.takes_computed = true;
	if (search_from_pc(&inference, visit_to_exit) || search_from_starts(&inference))
		return;
	if (is_caller && search_from_pc(&inference, visit_to_dead_end)) {
		rule->kind = RULE_ROOT;
	} else if (inference.at_switch.kind == RULE_TABLE) {
		*rule = inference.at_switch;
	} else if (is_stub(&inference)) {
		struct path path;

		path_start(&path, address);
		describe_exit(&inference, &path);
	}
}

static enum verdict visit_from_call(void *context, const struct path *path,
				    const struct instruction *instruction)
{
	struct inference *inference = context;
	const struct rule *rule = inference->rule;

	if (has_arrived(inference, path, instruction)) {
		struct value base = path->regs[MIN(rule->cfa_reg, REG_OTHER)];

		if (!value_is_near(base, USER_REG_SP))
			inference->evidence = CALLER_POSSIBLE;
		else if (base.offset + rule->cfa_operand == CALL_PUSHES_BYTES)
			inference->evidence = CALLER_PROVED;
		else
			inference->evidence = CALLER_REFUTED;
		return PATH_FOUND;
	}
	if (instruction->flow == FLOW_COMPUTED || instruction->flow == FLOW_LINKED ||
	    is_spent(inference))
		inference->evidence = CALLER_POSSIBLE;
	return is_spent(inference) ? PATH_FOUND : PATH_GO_ON;
}

enum caller_proof infer_check_call(struct code_source *code, uint64_t return_address,
				   uint64_t address, bool is_caller, const struct rule *rule)
{
	struct inference inference = { .code = code,
				       .address = address,
				       .is_caller = is_caller,
				       .rule = (struct rule *)rule,
				       .evidence = CALLER_REFUTED };
	struct path path;

	path_start(&path, callee_before(code, return_address));
	if (!path.pc ||
	    (!paths_search(code, &path, visit_from_call, &inference) && code->missed_paths))
		return CALLER_POSSIBLE;
	return inference.evidence;
}

static enum verdict visit_plainly(void *context, const struct path *path,
				  const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL ? PATH_DROP
					      : visit_to_exit(context, path, instruction);
}

bool infer_returns_plainly(struct code_source *code, uint64_t address, bool is_caller)
{
	struct rule unused = { 0 };
	struct inference inference = {
		.code = code, .address = address, .is_caller = is_caller, .rule = &unused
	};

	return search_from_pc(&inference, visit_plainly);
}

static bool sets_frame_pointer(const struct instruction *instruction)
{
	const struct effect *effect = instruction->effects;

	return instruction->count == 1 && effect->kind == EFFECT_ADD &&
	       effect->reg == USER_REG_FP && effect->base == USER_REG_SP;
}

static enum verdict visit_unframed(void *context, const struct path *path,
				   const struct instruction *instruction)
{
	struct inference *inference = context;
	struct value sp = path->regs[USER_REG_SP];
	enum flow flow = instruction->flow;
	struct path left;

	if (!value_is_near(sp, USER_REG_SP) || ++inference->count > MAX_UNFRAMED_INSTRUCTIONS)
		return PATH_DROP;
	if (flow == FLOW_RETURN || (flow == FLOW_LINKED && inference->count <= 2))
		return describe_exit(inference, path) ? PATH_FOUND : PATH_DROP;
	if (inference->is_caller || !sets_frame_pointer(instruction))
		return flow <= FLOW_PADDING || flow == FLOW_SYSTEM_CALL ? PATH_GO_ON : PATH_DROP;

	/*
	 * A prologue has saved the frame pointer and the return address as a pair. Take them back.
	 */
	left = *path;
	sp = value_plus(sp, instruction->effects->offset);
	left.regs[USER_REG_FP] = path_load(path, sp);
	left.regs[REG_RETURN] = path_load(path, value_plus(sp, 8));
	left.regs[USER_REG_SP] = value_plus(sp, 16 - CALL_PUSHES_BYTES);
	return describe_exit(inference, &left) ? PATH_FOUND : PATH_DROP;
}

void infer_unframed(struct code_source *code, uint64_t address, bool is_caller, struct rule *rule)
{
	struct inference inference = {
		.code = code, .address = address, .is_caller = is_caller, .rule = rule
	};

	search_from_pc(&inference, visit_unframed);
}
