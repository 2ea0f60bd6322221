/*
 * The input is a Java process's memory. Its first bytes choose the version and give three frames,
 * and the start of it is also the copy of the stack.
 */
#include "runtimes/hotspot/hotspot.h"

#include "fuzz.h"
#include "input_memory.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/scopes.h"

#define BASE 0x10000ULL
#define FRAMES 3
#define SEGMENT_SHIFT 9
#define POINT_BYTES 16
#define STRUCT_BYTES 0x1c0ULL

struct header {
	uint64_t version;
	struct {
		uint64_t pc, sp, fp;
	} frames[FRAMES];
};

/* Where the seeds keep each structure. */
enum {
	STACK = BASE + 0x100,
	HEAPS = BASE + 0x200,
	HEAP = BASE + 0x400,
	MAP = BASE + 0x600,
	METHOD = BASE + 0x700,
	POOL = BASE + 0x900,
	TEXTS = BASE + 0xb00,
	TABLES = BASE + 0xc00,
	COMPILED = BASE + 0x1000,
	INTERPRETER = COMPILED + (1 << SEGMENT_SHIFT),
	END = INTERPRETER + (1 << SEGMENT_SHIFT),
};

static bool charge(struct runtime_host *host, uint64_t bytes)
{
	(void)host;
	return bytes < MIB;
}

/* Each field has a word of its own, so that structures of different types can overlap. */
static struct hotspot_layout make_layout(uint8_t version)
{
	struct hotspot_layout layout = {
		.type_bytes = { [HOTSPOT_TYPE_POINT] = POINT_BYTES,
				[HOTSPOT_TYPE_BODY] = STRUCT_BYTES,
				[HOTSPOT_TYPE_POOL] = STRUCT_BYTES },
		.version = version,
		.has_frames = true,
		.has_names = true,
	};

	for (uint64_t id = 0; id < HOTSPOT_FIELD_COUNT; id++)
		layout.fields[id] = (struct hotspot_field){ true, true, 4, 8 * id };
	layout.fields[HOTSPOT_HEAPS].offset = HEAPS;
	layout.fields[HOTSPOT_THREAD_LIST].offset = HEAPS + 0x30;
	layout.fields[HOTSPOT_THREAD_FIRST].offset = HEAPS + 0x38;
	layout.fields[HOTSPOT_COUNTERS].offset = HEAPS + 0x40;
	layout.fields[HOTSPOT_OBJECT_HEAP].offset = HEAPS + 0x48;
	layout.fields[HOTSPOT_POINT_PC].offset = layout.fields[HOTSPOT_SYMBOL_LENGTH].offset = 0;
	layout.fields[HOTSPOT_POINT_SCOPE].offset = layout.fields[HOTSPOT_SYMBOL_TEXT].offset = 4;
	layout.fields[HOTSPOT_HEAP_MEMORY].offset = 0;
	layout.fields[HOTSPOT_HEAP_MAP].offset = 0x80;
	if (version < 23)
		layout.fields[HOTSPOT_CODE_IMMUTABLE] = (struct hotspot_field){ 0 };
	if (version < 25)
		layout.fields[HOTSPOT_BLOB_MUTABLE] = (struct hotspot_field){ 0 };
	return layout;
}

static size_t count_names(void *state, const struct merged_stack *stack)
{
	size_t count = 0;

	vec_each(frame, &stack->frames) {
		struct source_names names = { 0 };

		hotspot_runtime.name(state, 0, frame->function, &names);
		fuzz_require(names.all.count <= SCOPES_MAX);
		vec_each(name, &names.all)
			fuzz_require(strlen(name->function) < sizeof((struct method){ 0 }.name));
		count += names.all.count;
		vec_free(&names.all);
	}
	return count;
}

/* Once the table of names is full, the stack keeps its names, and gets them again in a new one. */
static void check_renewal(struct places *places, const struct user_snapshot *snapshot,
			  struct merged_stack *stack)
{
	size_t count = count_names(places, stack);
	uint64_t former = stack->frames.items[0].function;

	vec_reserve(&places->names.texts.bytes, 129 * MIB);
	places_begin(places, places->now_ns);
	fuzz_require(!places->is_full && count_names(places, stack) == count);
	vec_each(frame, &stack->frames)
		frame->function = 0;
	hotspot_runtime.expand(places, snapshot, stack);
	fuzz_require(stack->frames.items[0].function > former);
}

/* Returns how many names the stack got. */
static size_t name_stack(const uint8_t *data, size_t bytes, bool with_renewal)
{
	struct input_memory memory = {
		{ .read = input_memory_read, .charge = charge }, BASE, data, bytes
	};
	struct user_regs regs = { .value[USER_REG_SP] = BASE };
	struct user_snapshot snapshot = {
		.time_ns = INT64_MAX, .regs = &regs, .stack = data, .stack_bytes = bytes
	};
	struct merged_stack stack = { 0 };
	struct header header;

	if (!input_memory_read(&memory.host, BASE, &header, sizeof(header)))
		return 0;

	struct hotspot_layout layout = make_layout((uint8_t)header.version);
	void *state = hotspot_new(&memory.host, &layout);

	for (int i = 0; i < FRAMES; i++) {
		struct walked_frame frame = { .pc = header.frames[i].pc,
					      .sp = header.frames[i].sp,
					      .fp = header.frames[i].fp,
					      .is_caller = i };
		struct code_window code = { 0 };
		struct rule rule;

		input_memory_read(&memory.host, frame.pc - CODE_BEFORE_BYTES, code.bytes,
				  sizeof(code.bytes));
		hotspot_runtime.rule(state, frame.pc, frame.is_caller, &code, &rule);
		vec_push(&stack.frames, (struct merged_frame){ frame, .is_generated = true });
	}
	hotspot_runtime.expand(state, &snapshot, &stack);
	if (with_renewal)
		check_renewal(state, &snapshot, &stack);

	size_t count = count_names(state, &stack);

	vec_free(&stack.frames);
	hotspot_runtime.free(state);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	name_stack(data, bytes, false);
	return 0;
}

struct image_maker {
	struct hotspot_layout layout;
	uint8_t bytes[END - BASE];
};

static void put(struct image_maker *maker, uint64_t address, uint32_t value)
{
	memcpy(maker->bytes + (address - BASE), &value, sizeof(value));
}

static void set(struct image_maker *maker, uint64_t object, enum hotspot_field_id id,
		uint32_t value)
{
	put(maker, object + maker->layout.fields[id].offset, value);
}

static void put_heap(struct image_maker *maker)
{
	set(maker, 0, HOTSPOT_HEAPS, HEAPS);
	set(maker, HEAPS, HOTSPOT_ARRAY_LENGTH, 1);
	set(maker, HEAPS, HOTSPOT_ARRAY_DATA, HEAPS + 0x20);
	put(maker, HEAPS + 0x20, HEAP);
	set(maker, HEAP, HOTSPOT_SPACE_LOW, COMPILED);
	set(maker, HEAP, HOTSPOT_SPACE_HIGH, END);
	set(maker, HEAP, HOTSPOT_HEAP_SHIFT, SEGMENT_SHIFT);
	set(maker, HEAP + maker->layout.fields[HOTSPOT_HEAP_MAP].offset, HOTSPOT_SPACE_LOW, MAP);
	memcpy(maker->bytes + (TEXTS - BASE), "nmethod\0Interpreter\0\3\0\0\0a/B", 28);
	set(maker, COMPILED, HOTSPOT_BLOCK_USED, 1);
	set(maker, COMPILED, HOTSPOT_BLOB_NAME, TEXTS);
	set(maker, INTERPRETER, HOTSPOT_BLOCK_USED, 1);
	set(maker, INTERPRETER, HOTSPOT_BLOB_NAME, TEXTS + 8);
}

/* One symbol names the class, the method and the file. */
static void put_method(struct image_maker *maker)
{
	set(maker, METHOD, HOTSPOT_METHOD_BODY, METHOD);
	set(maker, METHOD, HOTSPOT_BODY_POOL, POOL);
	set(maker, METHOD, HOTSPOT_BODY_NAME, 1);
	set(maker, METHOD, HOTSPOT_BODY_FLAGS, 1);
	set(maker, METHOD, HOTSPOT_BODY_CODE_BYTES, 8);
	put(maker, METHOD + STRUCT_BYTES + 8, 0x0b03ff01);
	set(maker, POOL, HOTSPOT_POOL_CLASS, POOL);
	set(maker, POOL, HOTSPOT_POOL_LENGTH, 2);
	set(maker, POOL, HOTSPOT_POOL_SOURCE, 1);
	set(maker, POOL, HOTSPOT_CLASS_NAME, TEXTS + 20);
	put(maker, POOL + STRUCT_BYTES + 8, TEXTS + 20);
}

/* The method is inlined into itself at two points, 0x10 and 0x20 bytes into its code. */
static void put_compiled(struct image_maker *maker)
{
	bool has_moved = maker->layout.fields[HOTSPOT_CODE_IMMUTABLE].found;
	uint32_t base = has_moved ? TABLES : COMPILED, scopes = TABLES + 2 * POINT_BYTES;
	uint32_t least = maker->layout.version >= 20 ? 0x010101 : 0, metadata = TABLES + 0x80;

	set(maker, COMPILED, HOTSPOT_BLOB_CODE_ADDRESS, COMPILED + STRUCT_BYTES);
	set(maker, COMPILED, HOTSPOT_BLOB_FRAME_WORDS, 2);
	set(maker, COMPILED, HOTSPOT_CODE_METHOD, METHOD);
	for (uint32_t i = 0; i < 2; i++) {
		put(maker, TABLES + i * POINT_BYTES, 0x10 * (i + 1));
		put(maker, TABLES + i * POINT_BYTES + 4, 4);
	}
	put(maker, scopes + 1, 0x020100 + least);
	put(maker, scopes + 4, 0x020101 + least);
	put(maker, metadata, METHOD);
	set(maker, COMPILED, HOTSPOT_CODE_POINTS, TABLES - base);
	set(maker, COMPILED, HOTSPOT_CODE_DEPENDENCIES, scopes - base);
	set(maker, COMPILED, HOTSPOT_CODE_SCOPES, has_moved ? scopes - base : scopes);
	set(maker, COMPILED, HOTSPOT_CODE_METADATA, metadata - COMPILED);
	if (has_moved)
		set(maker, COMPILED, HOTSPOT_CODE_IMMUTABLE, TABLES);
	if (maker->layout.fields[HOTSPOT_BLOB_MUTABLE].found)
		set(maker, COMPILED, HOTSPOT_BLOB_MUTABLE, metadata);
}

void fuzz_make_seeds(seed_list *seeds)
{
	static const uint8_t versions[] = { 17, 21, 23, 25 };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct image_maker maker = { .layout = make_layout(versions[i]) };
		struct header header = { versions[i],
					 { { COMPILED + STRUCT_BYTES + 0x18, BASE, 0 },
					   { COMPILED + STRUCT_BYTES + 0x20, BASE + 16, 0 },
					   { INTERPRETER + STRUCT_BYTES, BASE + 32, STACK } } };

		memcpy(maker.bytes, &header, sizeof(header));
		put_heap(&maker);
		put_method(&maker);
		put_compiled(&maker);
		/* The interpreted frame's method, and its bytecode on x86-64 and on arm64. */
		put(&maker, STACK - 24, METHOD);
		put(&maker, STACK - 64, METHOD + STRUCT_BYTES);
		put(&maker, STACK - 72, METHOD + STRUCT_BYTES);
		fuzz_require(name_stack(maker.bytes, sizeof(maker.bytes), false) == 5);
		fuzz_require(name_stack(maker.bytes, sizeof(maker.bytes), true) == 5);
		buffer_add(seed_new(seeds), maker.bytes, sizeof(maker.bytes));
	}
}
