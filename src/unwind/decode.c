#include "unwind/decode.h"

#include <capstone.h>
#include <dlfcn.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/log.h"

#define QUOTED(text) #text
#define LIBRARY_NAME(major) "libcapstone.so." QUOTED(major)
#define CAPSTONE_FUNCTIONS(each)                                                                \
	each(cs_open) each(cs_option) each(cs_malloc) each(cs_disasm_iter) each(cs_regs_access) \
		each(cs_free) each(cs_close)

/*
 * Relocating Capstone's tables for all its architectures takes megabytes and milliseconds, so the
 * library is loaded when the first instruction is needed. This is written once.
 */
static struct {
#define DECLARE(name) __typeof__(name) *(name);
	CAPSTONE_FUNCTIONS(DECLARE)
	bool is_loaded;
} capstone;

struct decoder {
	csh handle;
	cs_insn *decoded;
};

static void add(struct instruction *to, enum effect_kind kind, int reg, int base, int64_t offset)
{
	if (kind != EFFECT_STORE)
		to->clobbered &= ~REG_BIT(reg);
	to->effects[to->count++] =
		(struct effect){ .kind = kind, .reg = reg, .base = base, .offset = offset };
}

static bool is_in_group(const cs_insn *decoded, int group)
{
	for (int i = 0; i < decoded->detail->groups_count; i++) {
		if (decoded->detail->groups[i] == group)
			return true;
	}
	return false;
}

#ifdef OFFCPU_X86

#define ARCHITECTURE CS_ARCH_X86, CS_MODE_64
#define OLD(name)                                                                            \
	{                                                                                    \
		X86_REG_R##name##X, X86_REG_E##name##X, X86_REG_##name##X, X86_REG_##name##L \
	}
#define INDEX(name)                                                                 \
	{                                                                           \
		X86_REG_R##name, X86_REG_E##name, X86_REG_##name, X86_REG_##name##L \
	}
#define NEW(n)                                                                  \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

static int number_of(unsigned int name, bool or_part)
{
	static const uint16_t names[][4] = { OLD(A),	OLD(D),	   OLD(C),    OLD(B),
					     INDEX(SI), INDEX(DI), INDEX(BP), INDEX(SP),
					     NEW(8),	NEW(9),	   NEW(10),   NEW(11),
					     NEW(12),	NEW(13),   NEW(14),   NEW(15) };

	for (size_t reg = 0; reg < ARRAY_SIZE(names); reg++) {
		for (int part = 0; part < (or_part ? 4 : 1); part++) {
			if (names[reg][part] == name)
				return (int)reg;
		}
	}
	return REG_OTHER;
}

static int reg_of(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? number_of(operand->reg, false) : REG_OTHER;
}

static int base_of(const cs_x86_op *operand)
{
	return operand->mem.index || operand->mem.segment ? REG_OTHER
							  : number_of(operand->mem.base, false);
}

static void reduce_move(const cs_x86_op *to, const cs_x86_op *from, struct instruction *out)
{
	if (to->type == X86_OP_MEM)
		add(out, EFFECT_STORE, reg_of(from), base_of(to), to->mem.disp);
	else if (from->type == X86_OP_MEM)
		add(out, EFFECT_LOAD, reg_of(to), base_of(from), from->mem.disp);
	else if (from->type == X86_OP_IMM)
		add(out, EFFECT_SET, number_of(to->reg, true), REG_OTHER, from->imm);
	else
		add(out, EFFECT_ADD, reg_of(to), reg_of(from), 0);
}

static void reduce_pop(int reg, struct instruction *out)
{
	add(out, EFFECT_LOAD, reg, USER_REG_SP, 0);
	if (reg != USER_REG_SP)
		add(out, EFFECT_ADD, USER_REG_SP, USER_REG_SP, 8);
}

static void reduce(const cs_insn *decoded, struct instruction *out)
{
	const cs_x86_op *first = decoded->detail->x86.operands, *second = first + 1;

	if (first->type == X86_OP_IMM)
		out->target = first->imm;
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		add(out, EFFECT_STORE, reg_of(first), USER_REG_SP, -8);
		add(out, EFFECT_ADD, USER_REG_SP, USER_REG_SP, -8);
		break;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		reduce_pop(reg_of(first), out);
		break;
	case X86_INS_LEAVE:
		add(out, EFFECT_ADD, USER_REG_SP, USER_REG_FP, 0);
		reduce_pop(USER_REG_FP, out);
		break;
	case X86_INS_MOV:
		reduce_move(first, second, out);
		break;
	case X86_INS_LEA:
		add(out, EFFECT_ADD, reg_of(first), base_of(second), second->mem.disp);
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (second->type == X86_OP_IMM && reg_of(first) != REG_OTHER)
			add(out, EFFECT_ADD, reg_of(first), reg_of(first),
			    decoded->id == X86_INS_ADD ? second->imm : -second->imm);
		break;
	case X86_INS_NOP:
		out->flow = FLOW_PADDING;
		break;
	case X86_INS_CALL:
		out->flow = FLOW_CALL;
		out->clobbered = 0;
		break;
	case X86_INS_SYSCALL:
		out->flow = FLOW_SYSTEM_CALL;
		out->clobbered = REG_BIT(REG_RESULT) | REG_BIT(2) | REG_BIT(11);
		break;
	case X86_INS_RET:
		out->flow = FLOW_RETURN;
		break;
	case X86_INS_JMP:
		if (first->type == X86_OP_MEM && first->mem.base == X86_REG_RIP)
			out->flow = FLOW_LINKED;
		else
			out->flow = out->target ? FLOW_JUMP : FLOW_COMPUTED;
		break;
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_INT3:
		out->flow = FLOW_TRAP;
		break;
	default:
		if (out->target && is_in_group(decoded, CS_GRP_JUMP))
			out->flow = FLOW_BRANCH;
	}
}

#else

#define ARCHITECTURE CS_ARCH_ARM64, CS_MODE_ARM

static int number_of(unsigned int name, bool or_part)
{
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return (int)(name - ARM64_REG_X0);
	if (or_part && name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return (int)(name - ARM64_REG_W0);
	if (name == ARM64_REG_X29)
		return USER_REG_FP;
	if (name == ARM64_REG_X30)
		return USER_REG_LR;
	return name == ARM64_REG_SP ? USER_REG_SP : REG_OTHER;
}

static int reg_of(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? number_of(operand->reg, false) : REG_OTHER;
}

static int64_t immediate_of(const cs_arm64_op *operand)
{
	return (int64_t)((uint64_t)operand->imm << (operand->shift.value & 63));
}

/* The size of a large frame does not fit in the instruction, and comes in a register. */
static void reduce_sum(const cs_arm64_op *operands, const cs_arm64_op *last, int8_t sign,
		       struct instruction *out)
{
	if (last->type == ARM64_OP_IMM) {
		add(out, EFFECT_ADD, reg_of(operands), reg_of(&operands[1]),
		    sign * immediate_of(last));
	} else if (!last->shift.value) {
		add(out, EFFECT_ADD, reg_of(operands), reg_of(&operands[1]), 0);
		out->effects->index = reg_of(last);
		out->effects->index_sign = sign;
	}
}

/* One register or a pair, with the base moved before the access, after it, or not at all. */
static void reduce_access(const cs_arm64 *detail, enum effect_kind kind, int count,
			  struct instruction *out)
{
	const cs_arm64_op *operands = detail->operands, *memory = &operands[count];
	bool moves_after = detail->op_count > count + 1;
	int base;

	if (memory->type != ARM64_OP_MEM || memory->mem.index)
		return;
	base = number_of(memory->mem.base, false);
	for (int turn = 0; turn < count; turn++) {
		/* A load that replaces its own base goes last. */
		int i = reg_of(operands) == base ? count - 1 - turn : turn;

		if (kind == EFFECT_STORE)
			out->clobbered &= ~REG_BIT(reg_of(&operands[i]));
		add(out, kind, reg_of(&operands[i]), base, memory->mem.disp + 8LL * i);
	}
	if (moves_after || detail->writeback)
		add(out, EFFECT_ADD, base, base, moves_after ? memory[1].imm : memory->mem.disp);
}

static void reduce(const cs_insn *decoded, struct instruction *out)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	const cs_arm64_op *operands = detail->operands;
	const cs_arm64_op *last = &operands[MAX(detail->op_count, 1) - 1];
	int first = reg_of(operands);

	if (last->type == ARM64_OP_IMM)
		out->target = last->imm;
	switch (decoded->id) {
	case ARM64_INS_STP:
	case ARM64_INS_STR:
	case ARM64_INS_STUR:
		reduce_access(detail, EFFECT_STORE, 1 + (decoded->id == ARM64_INS_STP), out);
		break;
	case ARM64_INS_LDP:
	case ARM64_INS_LDR:
	case ARM64_INS_LDUR:
		reduce_access(detail, EFFECT_LOAD, 1 + (decoded->id == ARM64_INS_LDP), out);
		break;
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
		if (last->type == ARM64_OP_IMM)
			add(out, EFFECT_SET, number_of(operands->reg, true), REG_OTHER,
			    immediate_of(last));
		else
			add(out, EFFECT_ADD, first, reg_of(last), 0);
		break;
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		reduce_sum(operands, last, decoded->id == ARM64_INS_ADD ? 1 : -1, out);
		break;
	case ARM64_INS_CMP:
	case ARM64_INS_CMN:
	case ARM64_INS_TST:
		out->clobbered = 0;
		break;
	case ARM64_INS_NOP:
		out->flow = FLOW_PADDING;
		break;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		out->flow = FLOW_CALL;
		out->clobbered = 0;
		break;
	case ARM64_INS_SVC:
		out->flow = FLOW_SYSTEM_CALL;
		out->clobbered = REG_BIT(REG_RESULT);
		break;
	case ARM64_INS_RET:
		out->flow = FLOW_RETURN;
		break;
	case ARM64_INS_BR:
		/* The calling convention sets these two aside for the linker's stubs. */
		out->flow = first == 16 || first == 17 ? FLOW_LINKED : FLOW_COMPUTED;
		break;
	case ARM64_INS_BRK:
		out->flow = FLOW_TRAP;
		break;
	default:
		if (decoded->id == ARM64_INS_B && detail->cc == ARM64_CC_INVALID)
			out->flow = FLOW_JUMP;
		else if (out->target && is_in_group(decoded, CS_GRP_JUMP))
			out->flow = FLOW_BRANCH;
		/* Signing a return address changes no bit that the walker keeps. */
		if (out->flow != FLOW_NEXT || !detail->op_count)
			out->clobbered = 0;
	}
}

#endif

static void load_capstone(void)
{
#ifdef OFFCPU_STATIC
#define FIND(name) capstone.name = name;
#else
	void *library = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW);

	if (!library) {
		log_warning(
			"%s; install Capstone to follow stacks through code without unwind tables",
			dlerror());
		return;
	}
#define FIND(name) capstone.name = dlsym(library, #name);
#endif
	CAPSTONE_FUNCTIONS(FIND)
	capstone.is_loaded = true;
}

struct decoder *decoder_new(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	autofree struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	pthread_once(&once, load_capstone);
	if (!capstone.is_loaded || capstone.cs_open(ARCHITECTURE, &decoder->handle))
		return NULL;
	capstone.cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->decoded = capstone.cs_malloc(decoder->handle);
	if (!decoder->decoded)
		alloc_failed();
	return take(decoder);
}

void decoder_free(struct decoder **decoder)
{
	if (!*decoder)
		return;
	capstone.cs_free((*decoder)->decoded, 1);
	capstone.cs_close(&(*decoder)->handle);
	free(take(*decoder));
}

bool decoder_read(struct decoder *decoder, const uint8_t *code, size_t bytes, uint64_t address,
		  struct instruction *instruction)
{
	uint8_t read_count, written_count = 0;
	cs_regs read, written;

	if (!capstone.cs_disasm_iter(decoder->handle, &code, &bytes, &address, decoder->decoded))
		return false;
	*instruction = (struct instruction){ .next = address };
	capstone.cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written,
				&written_count);
	for (int i = 0; i < written_count; i++)
		instruction->clobbered |= REG_BIT(number_of(written[i], true));
	reduce(decoder->decoded, instruction);
	return true;
}
