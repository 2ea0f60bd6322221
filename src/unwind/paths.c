#include "unwind/paths.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/intern.h"

#define MAX_WAITING_PATHS 128
#define MAX_OFFSET (1 << 28)

#ifdef OFFCPU_X86
#define REG_SYSTEM_CALL 0
#else
#define REG_SYSTEM_CALL 8
#endif

bool code_decode(struct code_source *code, uint64_t address, struct instruction *instruction)
{
	uint64_t inside = address % CODE_BLOCK_BYTES, start = address - inside;

	code->decoded_count++;
	if (!code->has_block || code->block_start != start) {
		memset(code->block, 0, sizeof(code->block));
		code->block_start = start;
		code->has_block =
			code->read(code->context, start, code->block, sizeof(code->block));
	}
	/* Zeros are a gap, though x86-64 would decode them. */
	return code->has_block && memcmp(code->block + inside, "\0\0\0", 4) != 0 &&
	       decoder_read(code->decoder, code->block + inside, INSTRUCTION_MAX_BYTES, address,
			    instruction);
}

struct value value_plus(struct value value, int64_t offset)
{
	if (offset > MAX_OFFSET || offset < -MAX_OFFSET ||
	    llabs(value.offset + offset) > MAX_OFFSET)
		return (struct value){ 0 };
	value.offset += (int32_t)offset;
	return value;
}

bool values_share_base(struct value a, struct value b)
{
	return a.kind == VALUE_DERIVED && b.kind == VALUE_DERIVED && a.reg == b.reg &&
	       a.loads == b.loads && a.at[0] == b.at[0] && a.at[1] == b.at[1];
}

void path_start(struct path *path, uint64_t pc)
{
	*path = (struct path){ .pc = pc };
	for (int reg = 0; reg < USER_REG_COUNT; reg++)
		path->regs[reg] = (struct value){ .kind = VALUE_DERIVED, .reg = reg };
}

static size_t find_saved(const struct path *path, struct value address)
{
	size_t i = 0;

	while (i < path->saved_count && !(values_share_base(path->saved[i].address, address) &&
					  path->saved[i].address.offset == address.offset))
		i++;
	return i;
}

struct value path_load(const struct path *path, struct value address)
{
	size_t i = find_saved(path, address);

	if (i < path->saved_count)
		return path->saved[i].value;
	if (address.kind != VALUE_DERIVED || address.loads == ARRAY_SIZE(address.at))
		return (struct value){ 0 };
	address.at[address.loads++] = address.offset;
	address.offset = 0;
	return address;
}

/* Registers are saved first, so the stores that find no room are of local variables. */
static void store(struct path *path, struct value address, struct value value)
{
	size_t i = find_saved(path, address);

	if (i == PATH_MAX_SAVED ||
	    !(value_is_near(address, USER_REG_SP) || value_is_near(address, USER_REG_FP)))
		return;
	path->saved[i] = (struct saved){ address, value };
	path->saved_count = MAX(path->saved_count, i + 1);
}

void path_note_call(struct path *path, uint64_t target)
{
	int32_t sp_offset = path->regs[USER_REG_SP].offset;
	struct passed_calls *calls = &path->calls[sp_offset / 8 & 1];

	calls->sp_offset = sp_offset;
	for (size_t i = 0; i < calls->count; i++) {
		if (calls->targets[i] == target)
			return;
	}
	calls->are_untold |= !target || calls->count == PATH_MAX_CALLEES;
	if (calls->count < PATH_MAX_CALLEES)
		calls->targets[calls->count++] = target;
}

static void note_calls(struct path *path, const struct instruction *instruction)
{
	struct value sp = path->regs[USER_REG_SP];

	path->may_have_overrun |= path->is_after_call && instruction->flow == FLOW_PADDING;
	path->is_after_call = instruction->flow == FLOW_CALL;
	if (!value_is_near(sp, USER_REG_SP))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(path->calls); i++) {
		if (path->calls[i].count && sp.offset < path->calls[i].sp_offset)
			path->calls[i].are_untold = true;
	}
	if (path->is_after_call)
		path_note_call(path, instruction->target);
}

static void apply(struct path *path, const struct instruction *instruction)
{
	uint64_t clobbered = instruction->clobbered;

	for (size_t i = 0; i < instruction->count; i++) {
		const struct effect *effect = &instruction->effects[i];
		struct value base = effect->kind == EFFECT_SET
					    ? (struct value){ .kind = VALUE_CONSTANT }
					    : path->regs[effect->base];
		struct value sum = value_plus(base, effect->offset);
		struct value index = path->regs[effect->index];

		if (effect->index_sign && index.kind == VALUE_CONSTANT)
			sum = value_plus(sum, (int64_t)effect->index_sign * index.offset);
		else if (effect->index_sign)
			sum = (struct value){ 0 };
		if (effect->kind == EFFECT_STORE)
			store(path, sum, path->regs[effect->reg]);
		else if (effect->reg != REG_OTHER)
			path->regs[effect->reg] =
				effect->kind == EFFECT_LOAD ? path_load(path, sum) : sum;
	}
	note_calls(path, instruction);
	if (instruction->flow == FLOW_CALL)
		clobbered = ~(REGS_CALLEE_SAVED | REG_BIT(USER_REG_SP));
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		if (clobbered & REG_BIT(reg))
			path->regs[reg] = (struct value){ 0 };
	}
	path->pc = instruction->flow == FLOW_JUMP ? instruction->target : instruction->next;
}

bool path_exits_thread(const struct path *path, const struct instruction *instruction)
{
	struct value number = path->regs[REG_SYSTEM_CALL];

	return instruction->flow == FLOW_SYSTEM_CALL && number.kind == VALUE_CONSTANT &&
	       (number.offset == SYS_exit || number.offset == SYS_exit_group);
}

struct search {
	struct code_source *code;
	path_visitor *visit;
	void *context;
	struct intern seen;
	VEC(struct path) branches, after_calls;
};

static bool is_new(struct search *search, uint64_t pc)
{
	size_t count = search->seen.keys.count;

	search->code->missed_paths |= count >= PATHS_MAX_INSTRUCTIONS;
	return count < PATHS_MAX_INSTRUCTIONS &&
	       intern_add(&search->seen, &pc, sizeof(pc)) == count;
}

static bool follow(struct search *search, struct path *path)
{
	struct instruction instruction;

	while (is_new(search, path->pc)) {
		if (!code_decode(search->code, path->pc, &instruction)) {
			search->code->missed_paths = true;
			break;
		}

		enum verdict verdict = search->visit(search->context, path, &instruction);
		enum flow flow = instruction.flow;

		if (verdict != PATH_GO_ON)
			return verdict == PATH_FOUND;
		if (flow >= FLOW_COMPUTED || path_exits_thread(path, &instruction))
			break;
		apply(path, &instruction);
		search->code->missed_paths |= search->branches.count == MAX_WAITING_PATHS ||
					      search->after_calls.count == MAX_WAITING_PATHS;
		if (flow == FLOW_BRANCH && search->branches.count < MAX_WAITING_PATHS) {
			vec_push(&search->branches, *path);
			search->branches.items[search->branches.count - 1].pc = instruction.target;
		} else if (flow == FLOW_CALL) {
			if (search->after_calls.count < MAX_WAITING_PATHS)
				vec_push(&search->after_calls, *path);
			break;
		}
	}
	return false;
}

bool paths_search(struct code_source *code, const struct path *start, path_visitor *visit,
		  void *context)
{
	struct search search = { .code = code, .visit = visit, .context = context };
	struct path path = *start;
	bool found;

	while (!(found = follow(&search, &path))) {
		if (!search.branches.count) {
			__typeof__(search.branches) emptied = search.branches;

			search.branches = search.after_calls;
			search.after_calls = emptied;
		}
		if (!search.branches.count)
			break;
		path = search.branches.items[--search.branches.count];
	}
	intern_free(&search.seen);
	vec_free(&search.branches);
	vec_free(&search.after_calls);
	return found;
}
