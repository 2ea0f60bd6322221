/* Takes its input for the memory of a Python process, and walks, merges and names a thread. */
#include "fuzz.h"
#include "runtimes/python/code.h"
#include "runtimes/python/merge.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

#define BASE 0x10000
#define THREAD_POINTER 0x7000
#define NATIVE_FRAMES 6
#define VERSIONS (PYTHON_NEWEST_MINOR - PYTHON_OLDEST_MINOR + 1)
/* No input may hold up the thread that reads every process. */
#define MAX_READS 500000

struct head {
	uint64_t debug[PYTHON_DEBUG_WORDS];
	uint8_t version;
	uint8_t reached_root;
	struct {
		uint8_t pc;
		uint8_t sp;
		uint8_t is_generated;
	} native[NATIVE_FRAMES];
};

struct process {
	struct runtime_host host;
	const uint8_t *memory;
	size_t bytes;
	size_t *reads;
};

static bool read_memory(const struct runtime_host *host, uint64_t address, void *to, size_t bytes)
{
	const struct process *process = (const struct process *)host;
	uint64_t offset = address - BASE;

	fuzz_require(++*process->reads < MAX_READS);
	if (offset > process->bytes || bytes > process->bytes - offset)
		return false;
	if (bytes)
		memcpy(to, process->memory + offset, bytes);
	return true;
}

static bool read_function(const struct runtime_host *host, const struct managed_frame *frame,
			  uint64_t address, void *to, size_t bytes)
{
	(void)frame;
	return read_memory(host, address, to, bytes);
}

static bool charge(struct runtime_host *host, uint64_t bytes)
{
	(void)host;
	return bytes < MIB;
}

static bool describe(const struct head *head, struct python_layout *layout)
{
	*layout = (struct python_layout){ .minor = PYTHON_OLDEST_MINOR + head->version % VERSIONS,
					  .runtime = BASE,
					  .code = { 64, 128 },
					  .evaluator = { 64, 64 } };
	return python_layout_describe(layout, head->debug);
}

static void merge(const struct head *head, const struct python_layout *layout,
		  const struct managed_stack *python, const uint64_t *functions)
{
	struct merged_stack stack = { .reached_root = head->reached_root };
	uint32_t left = python->count;

	for (int i = 0; i < NATIVE_FRAMES; i++)
		vec_push(&stack.frames,
			 (struct merged_frame){ .native = { .pc = head->native[i].pc,
							    .sp = BASE + 64 * head->native[i].sp },
						.is_generated = head->native[i].is_generated });
	python_merge(layout, python, functions, &stack);
	/*
	 * Whatever the anchors say, the functions are in order, and only the innermost are missing.
	 */
	for (size_t i = stack.frames.count; i--;) {
		while (left && !functions[left - 1])
			left--;
		if (stack.frames.items[i].function)
			fuzz_require(left && stack.frames.items[i].function == functions[--left]);
	}
	vec_free(&stack.frames);
}

/* Returns how many frames have a name. */
static size_t read_thread(const uint8_t *data, size_t bytes)
{
	cleanup(python_code_free) struct python_code code = { 0 };
	struct python_threads threads = { 0 };
	struct source_names names = { 0 };
	uint64_t functions[MANAGED_MAX_FRAMES];
	struct python_layout layout;
	size_t reads = 0, named = 0;
	struct head head;

	if (bytes < sizeof(head) || !describe(memcpy(&head, data, sizeof(head)), &layout))
		return 0;

	struct process process = {
		{ .read = read_memory, .read_function = read_function, .charge = charge },
		data + sizeof(head),
		bytes - sizeof(head),
		&reads,
	};
	struct python_memory memory = { &process.host, &layout, NULL };
	autofree struct managed_stack *python =
		python_threads_walk(&threads, &memory, THREAD_POINTER, 1);

	vec_free(&threads.all);
	if (!python)
		return 0;
	fuzz_require(python->count <= MANAGED_MAX_FRAMES);
	for (uint32_t i = 0; i < python->count; i++) {
		functions[i] = python_code_place(&code, &memory, &python->frames[i]);
		names.all.count = 0;
		python_code_name(&code, functions[i], &names);
		vec_each(name, &names.all)
			named += strlen(name->function) > strlen(" ()");
	}
	vec_free(&names.all);
	merge(&head, &layout, python, functions);
	return named;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	read_thread(data, bytes);
	return 0;
}

/* A seed's objects, which lie at equal distances. */
enum object {
	RUNTIME,
	INTERPRETER,
	THREAD,
	CFRAME,
	FRAME,
	CODE,
	NAME,
	LINES,
	OBJECTS
};
#define OBJECT_BYTES 256
#define ADDRESS(object) (BASE + OBJECT_BYTES * (uint64_t)(object))

/* From 3.13, the offsets are whatever the table says: here, a word for each of its entries. */
static void fill_table(struct head *head, unsigned int minor, bool free_threaded)
{
	for (int i = 0; i < PYTHON_DEBUG_WORDS; i++)
		head->debug[i] = 8 * (i % 15) * 2;
	memcpy(head->debug, "xdebugpy", 8);
	head->debug[1] = 0x030000f0 | minor << 16;
	head->debug[2] = free_threaded;
}

static void add_seed(struct buffer *seed, unsigned int minor, bool free_threaded, bool is_cyclic)
{
	struct head head = { .version = minor - PYTHON_OLDEST_MINOR,
			     .reached_root = true,
			     .native = {
				     { 1, 1, 0 }, { 70, 2, 0 }, { 9, 30, 1 }, { 140, 40, 0 } } };
	uint8_t memory[OBJECTS][OBJECT_BYTES] = { 0 };
	bool has_cframe = minor == 11 || minor == 12;
	int interned_bits = free_threaded && minor >= 14 ? 8 : 2;
	struct python_layout layout;

	fill_table(&head, minor, free_threaded);
	fuzz_require(describe(&head, &layout));

	const struct {
		enum object object;
		enum python_member member;
		uint64_t value;
	} words[] = {
		{ RUNTIME, PY_RUNTIME_INTERPRETERS, ADDRESS(INTERPRETER) },
		{ INTERPRETER, PY_INTERPRETER_NEXT, is_cyclic ? ADDRESS(INTERPRETER) : 0 },
		{ INTERPRETER, PY_INTERPRETER_THREADS, ADDRESS(THREAD) },
		{ THREAD, PY_THREAD_NEXT, is_cyclic ? ADDRESS(THREAD) : 0 },
		{ THREAD, PY_THREAD_ID, THREAD_POINTER },
		{ THREAD, PY_THREAD_FRAME, ADDRESS(has_cframe ? CFRAME : FRAME) },
		{ CFRAME, PY_CFRAME_FRAME, ADDRESS(FRAME) },
		{ FRAME, PY_FRAME_PREVIOUS, is_cyclic ? ADDRESS(FRAME) : 0 },
		{ FRAME, PY_FRAME_INSTRUCTION, ADDRESS(CODE) + layout.at[PY_CODE_BYTECODE] },
		{ FRAME, PY_FRAME_CODE, ADDRESS(CODE) },
		{ FRAME, PY_FRAME_ENTRY, is_cyclic && minor >= 12 ? PYTHON_ENTRY_OWNER : 0 },
		{ CODE, PY_CODE_FIRST_LINE, 7 },
		{ CODE, PY_CODE_FILE, ADDRESS(NAME) },
		{ CODE, PY_CODE_QUALIFIED_NAME, ADDRESS(NAME) },
		{ CODE, PY_CODE_LINES, ADDRESS(LINES) },
		{ NAME, PY_STRING_LENGTH, 2 },
		{ NAME, PY_STRING_STATE, 0x19 << interned_bits },
		{ NAME, PY_STRING_ASCII_DATA, 'o' << 8 | 'g' },
		{ LINES, PY_BYTES_SIZE, 4 },
		{ LINES, PY_BYTES_DATA, 0x01d802e8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		memcpy(&memory[words[i].object][layout.at[words[i].member]], &words[i].value, 8);
	buffer_add(seed, &head, sizeof(head));
	buffer_add(seed, memory, sizeof(memory));
	fuzz_require(is_cyclic || read_thread(seed->items, seed->count) == 1);
}

void fuzz_make_seeds(seed_list *seeds)
{
	for (unsigned int minor = PYTHON_OLDEST_MINOR; minor <= PYTHON_NEWEST_MINOR; minor++)
		add_seed(seed_new(seeds), minor, false, false);
	add_seed(seed_new(seeds), 14, true, false);
	add_seed(seed_new(seeds), 12, false, true);
}
