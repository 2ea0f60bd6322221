/* Reduces a machine instruction, as Capstone decodes it, to what it does to a frame. */
#pragma once

#include "unwind/rule.h"

#define INSTRUCTION_MAX_BYTES 15
/* Stands for a register that is not followed, such as a vector register or half of a wide one. */
#define REG_OTHER USER_REG_COUNT

enum flow {
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_SYSTEM_CALL,
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP,
	FLOW_COMPUTED, /* a jump through a register: a switch, or a tail call */
	FLOW_LINKED,   /* a jump to the function whose address the linker filled in */
	FLOW_RETURN,
	FLOW_TRAP,
};

enum effect_kind {
	EFFECT_ADD,   /* reg = base + offset */
	EFFECT_LOAD,  /* reg = the word at base + offset */
	EFFECT_STORE, /* the word at base + offset = reg */
	EFFECT_SET,   /* reg = offset */
};

struct instruction {
	enum flow flow;
	uint64_t next;
	uint64_t target;    /* 0 if it is not in the instruction */
	uint64_t clobbered; /* a bit for each register that changes in a way that no effect tells */
	size_t count;
	struct effect {
		uint8_t kind, reg, base;
		int64_t offset;
		uint8_t index; /* a register that adds to the offset, if its sign is not 0 */
		int8_t index_sign;
	} effects[4];
};

struct decoder;

/* NULL, after one warning, if Capstone cannot be loaded. */
struct decoder *decoder_new(void);
void decoder_free(struct decoder **decoder);
bool decoder_read(struct decoder *decoder, const uint8_t *code, size_t bytes, uint64_t address,
		  struct instruction *instruction);
