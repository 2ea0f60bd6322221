#include "runtimes/python/code.h"

#include "runtimes/python/lines.h"
#include "runtimes/python/objects.h"

#define FIRST_NAMED_PLACE (PYTHON_UNKNOWN_PLACE + 1)
#define MAX_CACHED_BYTES (16 * MIB)
#define MAX_BYTECODE_COPIES 4096
#define INSTRUCTION_BYTES 2

struct place {
	uint32_t function;
	uint32_t file;
	uint32_t line;
};

static void drop_cache(struct python_code *code)
{
	intern_free(&code->objects);
	vec_free(&code->details);
	intern_free(&code->line_tables);
	intern_free(&code->positions);
	vec_free(&code->position_places);
}

void python_code_free(struct python_code *code)
{
	drop_cache(code);
	intern_free(&code->texts);
	intern_free(&code->places);
}

static uint64_t bytes_of(const struct intern *table)
{
	return table->bytes.capacity + table->keys.capacity * sizeof(*table->keys.items) +
	       table->slot_count * sizeof(*table->slots);
}

static void charge_growth(struct python_code *code, struct runtime_host *host)
{
	uint64_t cached = bytes_of(&code->objects) + bytes_of(&code->line_tables) +
			  bytes_of(&code->positions) +
			  code->details.capacity * sizeof(*code->details.items) +
			  code->position_places.capacity * sizeof(*code->position_places.items);
	uint64_t bytes = cached + bytes_of(&code->texts) + bytes_of(&code->places);

	if (bytes > code->charged_bytes) {
		code->is_full = !host->charge(host, bytes - code->charged_bytes);
		if (!code->is_full)
			code->charged_bytes = bytes;
	}
	if (cached > MAX_CACHED_BYTES)
		drop_cache(code);
}

uint32_t python_code_check(const struct python_memory *memory, uint64_t object)
{
	uint64_t name = python_member(memory, object, PY_CODE_QUALIFIED_NAME);
	uint64_t file = python_member(memory, object, PY_CODE_FILE);
	uint64_t lines = python_member(memory, object, PY_CODE_LINES);

	return python_check(python_digest_string(memory, name), python_digest_string(memory, file),
			    lines, (uint32_t)python_member(memory, lines, PY_BYTES_SIZE),
			    (uint32_t)python_member(memory, object, PY_CODE_FIRST_LINE));
}

/* The process runs on meanwhile, so the check is made both before and after. */
static bool read_object(struct python_code *code, const struct python_memory *memory,
			struct python_object *object)
{
	const struct managed_frame *frame = memory->frame;
	struct python_memory live = { memory->host, memory->layout, NULL };
	autovec struct buffer lines = { 0 };

	if (python_code_check(memory, frame->function) != frame->check)
		return false;

	uint64_t name_at = python_member(memory, frame->function, PY_CODE_QUALIFIED_NAME);
	uint64_t file_at = python_member(memory, frame->function, PY_CODE_FILE);
	uint64_t lines_at = python_member(memory, frame->function, PY_CODE_LINES);
	autofree char *name = python_read_string(memory, name_at);
	autofree char *file = python_read_string(memory, file_at);
	bool has_lines = python_read_bytes(memory, lines_at, &lines);

	/*
	 * A table too long for BPF's copy has come from the process, where it may have been freed.
	 */
	if (memory->layout->at[PY_BYTES_DATA] + lines.count > MANAGED_PIECE_MAX_BYTES)
		has_lines &= python_code_check(&live, frame->function) == frame->check;
	object->first_line = (uint32_t)python_member(memory, frame->function, PY_CODE_FIRST_LINE);
	object->bytecode_bytes =
		INSTRUCTION_BYTES * python_member(memory, frame->function, PY_BYTES_SIZE);
	if (!name || !file || python_code_check(memory, frame->function) != frame->check)
		return false;

	const char *slash = strrchr(file, '/');
	autofree char *function = xasprintf("%s (%s)", name, slash ? slash + 1 : file);
	/* From 3.13, a constructor returns through a stub with this for its name and its file. */
	bool is_stub = file_at == name_at && !strcmp(name, "__init__");

	object->function = is_stub ? INTERN_NONE : intern_string(&code->texts, function);
	object->file = intern_string(&code->texts, file);
	object->lines =
		has_lines ? intern_add(&code->line_tables, lines.items, lines.count) : INTERN_NONE;
	return true;
}

static uint32_t find_object(struct python_code *code, const struct python_memory *memory)
{
	uint64_t key[] = { memory->frame->function, memory->frame->check };
	uint32_t number = intern_find(&code->objects, key, sizeof(key));
	struct python_object object;

	if (number != INTERN_NONE || code->is_full || !read_object(code, memory, &object))
		return number;
	vec_push(&code->details, object);
	return intern_add(&code->objects, key, sizeof(key));
}

/* Free-threaded builds give each thread its own copy of the bytecode: a count, then pointers. */
static uint64_t offset_in_copy(const struct python_memory *memory, uint64_t bytes)
{
	const struct managed_frame *frame = memory->frame;
	uint64_t copies = python_member(memory, frame->function, PY_CODE_BYTECODE_COPIES);
	uint64_t count = python_word(memory, copies, 0);

	for (uint64_t i = 1; i <= count && i <= MAX_BYTECODE_COPIES; i++) {
		uint64_t offset = frame->position - python_word(memory, copies, 8 * i);

		if (offset < bytes)
			return offset;
	}
	return UINT64_MAX;
}

static uint32_t find_line(const struct python_code *code, const struct python_memory *memory,
			  const struct python_object *object)
{
	const struct python_layout *layout = memory->layout;
	const struct managed_frame *frame = memory->frame;
	uint64_t offset = frame->position;

	if (layout->minor >= 11)
		offset -= frame->function + layout->at[PY_CODE_BYTECODE];
	else if (layout->minor == 10)
		offset *= INSTRUCTION_BYTES;
	/* A frame that has not started is just before its first instruction. */
	if (offset >= (uint64_t)-INSTRUCTION_BYTES)
		return object->first_line;
	if (layout->free_threaded && layout->minor >= 14 && offset >= object->bytecode_bytes)
		offset = offset_in_copy(memory, object->bytecode_bytes);
	if (object->lines == INTERN_NONE)
		return 0;
	return python_line(layout->minor,
			   cursor_over(intern_key(&code->line_tables, object->lines),
				       intern_key_size(&code->line_tables, object->lines)),
			   object->first_line, offset);
}

uint32_t python_code_place(struct python_code *code, const struct python_memory *process,
			   const struct managed_frame *frame)
{
	struct python_memory memory = { process->host, process->layout, frame };
	uint32_t number = find_object(code, &memory);

	if (number == INTERN_NONE)
		return PYTHON_UNKNOWN_PLACE;

	const struct python_object *object = &code->details.items[number];
	uint64_t key[] = { number, frame->position };
	uint32_t position = intern_find(&code->positions, key, sizeof(key));

	if (object->function == INTERN_NONE)
		return 0;
	if (position != INTERN_NONE)
		return code->position_places.items[position];
	if (code->is_full)
		return PYTHON_UNKNOWN_PLACE;

	struct place place = { object->function, object->file, find_line(code, &memory, object) };
	uint32_t found = FIRST_NAMED_PLACE + intern_add(&code->places, &place, sizeof(place));

	intern_add(&code->positions, key, sizeof(key));
	vec_push(&code->position_places, found);
	charge_growth(code, memory.host);
	return found;
}

void python_code_name(const struct python_code *code, uint64_t number, struct source_names *names)
{
	if (number - FIRST_NAMED_PLACE >= intern_count(&code->places))
		return;

	const struct place *place = intern_key(&code->places, number - FIRST_NAMED_PLACE);

	vec_push(&names->all,
		 (struct source_name){ intern_text(&code->texts, place->function),
				       intern_text(&code->texts, place->file), place->line });
}
