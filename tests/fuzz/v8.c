/* Takes the input for a process's memory, whose start is a stack, and names its JavaScript. */
#include "fuzz.h"
#include "input_memory.h"
#include "runtimes/v8/frames.h"

#define BASE 0x100000000ULL
#define MEMORY_BYTES 4096
#define FP_AT 32
#define PC_AT 2080

enum {
	TYPE_CONS = 0x29,
	TYPE_TEXT = 0x08,
	TYPE_SCRIPT = 167,
	TYPE_ARRAY = 175,
	TYPE_CODE = 245,
	TYPE_SCOPE = 261,
	TYPE_SHARED = 262,
	TYPE_FUNCTION = 2066,
};

static const struct v8_layout layout = {
	.at = { [V8_TYPE_FUNCTION] = TYPE_FUNCTION,
		[V8_TYPE_SHARED] = TYPE_SHARED,
		[V8_TYPE_SCOPE] = TYPE_SCOPE,
		[V8_TYPE_SCRIPT] = TYPE_SCRIPT,
		[V8_TYPE_CODE] = TYPE_CODE,
		[V8_FUNCTION_SHARED] = 24,
		[V8_SHARED_NAME] = 16,
		[V8_SHARED_SCRIPT] = 32,
		[V8_SHARED_FLAGS] = 48,
		[V8_SCRIPT_NAME] = 16,
		[V8_SCRIPT_LINE_ENDS] = 56,
		[V8_CODE_DEOPTIMIZATION] = 16,
		[V8_SCOPE_LOCAL_COUNT] = 2,
		[V8_SCOPE_LOCALS] = 3,
		[V8_DEOPTIMIZATION_LITERALS] = 2,
		[V8_DEOPTIMIZATION_INLININGS] = 7 },
};

static bool charge(struct runtime_host *host, uint64_t bytes)
{
	(void)host;
	return bytes < MIB;
}

/* The frame's names, outermost first, each followed by a semicolon. */
static char *name_frame(const uint8_t *data, size_t bytes)
{
	struct input_memory process = {
		{ .read = input_memory_read, .charge = charge }, BASE, data, bytes
	};
	struct v8_frames frames = { .heap = { &process.host, &layout, v8_layout_describe(&layout),
					      NULL } };
	struct user_regs regs = { .value[USER_REG_SP] = BASE };
	struct user_snapshot snapshot = { .regs = &regs, .stack = data, .stack_bytes = bytes };
	autovec struct source_names names = { 0 };
	autovec struct merged_stack stack = { 0 };
	struct buffer text = { 0 };

	vec_push(&stack.frames,
		 (struct merged_frame){
			 .native = { .pc = BASE + PC_AT, .sp = BASE, .fp = BASE + FP_AT },
			 .is_generated = true });
	v8_frames_expand(&frames, &snapshot, &stack);
	fuzz_require(stack.frames.count == 1);
	v8_functions_name(&frames.functions, stack.frames.items->function - V8_FIRST_CHAIN, &names);
	vec_each(name, &names.all) {
		buffer_add(&text, name->function, strlen(name->function));
		buffer_add(&text, ";", 1);
	}
	buffer_add(&text, "", 1);
	v8_frames_free(&frames);
	return (char *)text.items;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	free(name_frame(data, bytes));
	return 0;
}

#define SMALL(number) ((uint64_t)(number) << 32)
#define FIELDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })

/* Adds a map, then an object that has it. */
static uint64_t add(struct buffer *seed, uint16_t type, const uint64_t *fields, size_t bytes)
{
	uint64_t map = BASE + seed->count + V8_TAG;

	buffer_add(seed, FIELDS(0, SMALL(type), map));
	buffer_add(seed, fields, bytes);
	return map + 16;
}

static uint64_t add_text(struct buffer *seed, const char *text)
{
	uint64_t characters = 0;

	memcpy(&characters, text, strlen(text));
	return add(seed, TYPE_TEXT, FIELDS(SMALL(strlen(text)), characters));
}

static uint64_t add_shared(struct buffer *seed, const char *name, uint64_t script)
{
	uint64_t scope = add(seed, TYPE_SCOPE, FIELDS(0, 0, 0, add_text(seed, name), 0, 0));

	return add(seed, TYPE_SHARED, FIELDS(0, scope, 0, script, 0, 0));
}

/* Optimised code of `outer`, at a place where it has inlined `inner`. */
void fuzz_make_seeds(seed_list *seeds)
{
	struct buffer *seed = seed_new(seeds);

	vec_at(seed, FP_AT - 1);

	uint64_t stem = add_text(seed, "/a/app"), suffix = add_text(seed, ".js");
	uint64_t file = add(seed, TYPE_CONS, FIELDS(SMALL(9), stem, suffix));
	uint64_t script = add(seed, TYPE_SCRIPT, FIELDS(0, file, 0, 0, 0, 0, 0, SMALL(1)));
	uint64_t outer = add_shared(seed, "outer", script);
	uint64_t inner = add_shared(seed, "inner", script);
	uint64_t closure = add(seed, TYPE_FUNCTION, FIELDS(0, 0, outer));
	uint64_t literals = add(seed, TYPE_ARRAY, FIELDS(SMALL(1), inner));
	uint64_t inlinings = add(seed, TYPE_ARRAY, FIELDS(SMALL(16), 0, 0));
	uint64_t data =
		add(seed, TYPE_ARRAY, FIELDS(SMALL(8), 0, 0, literals, 0, 0, 0, outer, inlinings));
	/* At offset 0, a step to the first inlining. */
	uint64_t table = add(seed, TYPE_ARRAY, FIELDS(SMALL(6), 0x108080808000));
	uint64_t stream = BASE + PC_AT - 32;
	uint64_t code = add(seed, TYPE_CODE, FIELDS(0, data, table, stream + V8_TAG, stream + 16));

	vec_at(seed, MEMORY_BYTES - 1);
	memcpy(seed->items + FP_AT - 16, (uint64_t[]){ closure, closure }, 16);
	memcpy(seed->items + (stream - BASE), (uint64_t[]){ code, code }, 16);

	autofree char *names = name_frame(seed->items, seed->count);

	fuzz_require(!strcmp(names, "outer (app.js);inner (app.js);"));
}
