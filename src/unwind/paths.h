/* Follows the paths through machine code, with each register in terms of those at the start. */
#pragma once

#include "unwind/decode.h"

#define PATH_MAX_SAVED 24
#define PATH_MAX_CALLEES 4
#define PATHS_MAX_INSTRUCTIONS 4096
#define CODE_BLOCK_BYTES 256

/* Where code comes from. The owner sets the first three, and zeroes the rest. */
struct code_source {
	/* Leaves alone what it cannot read, and fails if that is everything. */
	bool (*read)(const void *context, uint64_t address, uint8_t *to, size_t bytes);
	const void *context;
	struct decoder *decoder;
	size_t decoded_count; /* an inference stops at INFER_MAX_INSTRUCTIONS */
	bool missed_paths;    /* a search met a limit, or bytes that it could not decode */
	bool has_block;
	uint64_t block_start;
	uint8_t block[CODE_BLOCK_BYTES + INSTRUCTION_MAX_BYTES];
};

/* Start from a register; for each load, add its `at` and read the word there; add the offset. */
struct value {
	enum {
		VALUE_UNKNOWN,
		VALUE_CONSTANT,
		VALUE_DERIVED
	} kind : 8;
	uint8_t reg;
	uint8_t loads;
	int32_t at[2];
	int32_t offset;
};

struct path {
	uint64_t pc;
	struct value regs[REG_OTHER + 1];
	size_t saved_count;
	struct saved {
		struct value address, value;
	} saved[PATH_MAX_SAVED];
	/* The calls with the stack pointer an even, and an odd, count of words from its start. */
	struct passed_calls {
		uint8_t count;
		bool are_untold; /* too many, or one is indirect, or the stack has grown since */
		int32_t sp_offset;
		uint64_t targets[PATH_MAX_CALLEES];
	} calls[2];
	bool is_after_call;
	bool may_have_overrun; /* padding followed a call, as it does at the end of a function */
};

enum verdict {
	PATH_GO_ON,
	PATH_DROP,
	PATH_FOUND
};

/* Sees each instruction before it takes effect. */
typedef enum verdict path_visitor(void *context, const struct path *path,
				  const struct instruction *instruction);

bool code_decode(struct code_source *code, uint64_t address, struct instruction *instruction);

/* Whether the value is that register's at the start, plus its offset. */
static inline bool value_is_near(struct value value, int reg)
{
	return value.kind == VALUE_DERIVED && value.reg == reg && !value.loads;
}

struct value value_plus(struct value value, int64_t offset);
bool values_share_base(struct value a, struct value b);

void path_start(struct path *path, uint64_t pc);
void path_note_call(struct path *path, uint64_t target);
struct value path_load(const struct path *path, struct value address);
bool path_exits_thread(const struct path *path, const struct instruction *instruction);
/* Visits each instruction once, first those that need the fewest calls to return. */
bool paths_search(struct code_source *code, const struct path *start, path_visitor *visit,
		  void *context);
