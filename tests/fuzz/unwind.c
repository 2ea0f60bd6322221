/*
 * Walks a made-up stack through the libraries that this program has loaded, or runs a DWARF
 * expression over it. The input is a count of operations (0 to walk), the operations, the known
 * registers, their values, and the stack.
 */
#include <dwarf.h>
#include <unistd.h>

#include "fuzz.h"
#include "process/proc_maps.h"
#include "process/spaces.h"
#include "unwind/expression.h"

/* Above the kernel's highest pid, so nothing comes from /proc. */
#define GONE 5000000
#define STACK_START 0x7000
#define GENERATED_START 0x100000

/* Chance alone would hardly ever hit an address, so a byte before each word says what it is. */
enum word_kind {
	WORD_NUMBER,
	WORD_ON_STACK,
	WORD_IN_CODE, /* plus the place in `libraries`, or their count for generated code */
};

static const char *const libraries[] = { "/libc.so", "/ld-", "[vdso]", "/libz.so" };

/* Loading takes far longer than a walk, so all inputs share it. */
static struct {
	struct spaces *spaces;
	struct mapping_info code[ARRAY_SIZE(libraries) + 1];
} process;

static void load_process(void)
{
	cleanup(proc_maps_free) struct proc_maps maps;

	process.spaces = spaces_new(16);
	spaces_load(process.spaces, GONE);
	proc_maps_read(&maps, getpid());
	for (size_t i = 0; i < ARRAY_SIZE(process.code); i++) {
		struct mapping_info *code = &process.code[i];

		*code = (struct mapping_info){ .start = GENERATED_START,
					       .end = 2 * GENERATED_START,
					       .path = "" };
		vec_each(info, &maps.all)
			if (i < ARRAY_SIZE(libraries) && strstr(info->path, libraries[i]))
				*code = *info;
		spaces_map(process.spaces, GONE, code);
	}
	fuzz_require(process.code[0].inode);
}

static uint64_t read_word(struct cursor *in)
{
	size_t kind = cursor_u8(in) % (WORD_IN_CODE + ARRAY_SIZE(process.code));

	if (kind == WORD_NUMBER)
		return cursor_u64(in);
	if (kind == WORD_ON_STACK)
		return STACK_START + cursor_u16(in);

	const struct mapping_info *code = &process.code[kind - WORD_IN_CODE];

	return code->start + cursor_u32(in) % (code->end - code->start);
}

static void walk(const struct user_snapshot *snapshot)
{
	struct call_chain chain = { 0 };

	spaces_unwind(process.spaces, GONE, snapshot, &chain);
	fuzz_require(chain.frames.count <= WALK_MAX_FRAMES);
	fuzz_require(chain.frames.count || !(snapshot->regs->known & REG_BIT(USER_REG_PC)));
	vec_free(&chain.frames);
}

static void evaluate(const struct operation *operations, size_t count,
		     const struct user_snapshot *snapshot)
{
	struct frame_state frame = { .known = snapshot->regs->known,
				     .stack = snapshot->stack,
				     .stack_start = snapshot->regs->value[USER_REG_SP],
				     .stack_bytes = snapshot->stack_bytes };
	uint64_t result;

	memcpy(frame.value, snapshot->regs->value, sizeof(frame.value));
	expression_run(operations, count, &frame, frame.stack_start + 16, &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct cursor in = cursor_over(data, bytes);
	size_t count = cursor_u8(&in);
	autofree struct operation *operations = xcalloc(count, sizeof(*operations));
	struct user_regs regs = { .abi = USER_ABI_64 };
	autovec struct buffer words = { 0 };

	if (!process.spaces)
		load_process();
	for (size_t i = 0; i < count; i++) {
		operations[i].code = cursor_u8(&in);
		operations[i].offset = (int32_t)(3 * i);
		operations[i].first = read_word(&in);
		operations[i].second = read_word(&in);
	}
	regs.known = cursor_u64(&in) & USER_REGS_ALL;
	for (int reg = 0; reg < USER_REG_COUNT; reg++)
		regs.value[reg] = read_word(&in);
	while (in.left)
		seed_put(&words, uint64_t, read_word(&in));

	/* The copy of a stack can end inside a word. */
	size_t stack_bytes = minus_or_zero(words.count, bytes % 8);
	autofree uint8_t *stack = fuzz_copy(words.items, stack_bytes);
	struct user_snapshot snapshot = { .regs = &regs,
					  .stack = stack,
					  .stack_bytes = stack_bytes };

	if (count)
		evaluate(operations, count, &snapshot);
	else
		walk(&snapshot);
	return 0;
}

static void put_stack_word(struct buffer *seed, uint16_t offset)
{
	seed_put(seed, uint8_t, WORD_ON_STACK);
	seed_put(seed, uint16_t, offset);
}

static void put_code_word(struct buffer *seed, size_t code, uint32_t offset)
{
	seed_put(seed, uint8_t, WORD_IN_CODE + code);
	seed_put(seed, uint32_t, offset);
}

/* A chain of frame pointers, with return addresses spread over one library. */
static void put_thread(struct buffer *seed, size_t code)
{
	seed_put(seed, uint64_t, USER_REGS_ALL);
	for (int reg = 0; reg < USER_REG_PC; reg++)
		put_stack_word(seed, 0);
	put_code_word(seed, code, 0x30);
	for (uint32_t i = 1; i <= 32; i++) {
		put_stack_word(seed, 16 * i);
		put_code_word(seed, code, 7919 * i);
	}
}

void fuzz_make_seeds(seed_list *seeds)
{
	static const uint8_t codes[] = { DW_OP_breg7, DW_OP_deref, DW_OP_constu, DW_OP_plus };
	struct buffer *seed = seed_new(seeds);

	seed_put(seed, uint8_t, ARRAY_SIZE(codes));
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		seed_put(seed, uint8_t, codes[i]);
		for (int operand = 0; operand < 2; operand++) {
			seed_put(seed, uint8_t, WORD_NUMBER);
			seed_put(seed, uint64_t, 8);
		}
	}
	put_thread(seed, 0);
	for (size_t code = 0; code < ARRAY_SIZE(process.code); code++) {
		seed = seed_new(seeds);
		seed_put(seed, uint8_t, 0);
		put_thread(seed, code);
	}
}
