#include "runtimes/hotspot/methods.h"

#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff
#define MAX_LINE_ENTRIES 65536
#define LAMBDA "$$Lambda"

/* Java's encoding has no zero bytes, so one gives away what is not a symbol. */
static bool read_symbol(struct vm *vm, uint64_t symbol, char text[METHOD_MAX_SYMBOL_BYTES])
{
	size_t length = vm_member(vm, symbol, HOTSPOT_SYMBOL_LENGTH);

	length = MIN(length, METHOD_MAX_SYMBOL_BYTES - 1);
	text[length] = 0;
	return length && vm_read(vm, symbol + vm_offset(vm, HOTSPOT_SYMBOL_TEXT), text, length) &&
	       strlen(text) == length;
}

static bool read_constant(struct vm *vm, uint64_t pool, uint64_t index,
			  char text[METHOD_MAX_SYMBOL_BYTES])
{
	uint64_t entries = pool + vm->layout.type_bytes[HOTSPOT_TYPE_POOL];

	return index && index < vm_member(vm, pool, HOTSPOT_POOL_LENGTH) &&
	       read_symbol(vm, vm_word(vm, entries + 8 * index), text);
}

/* A generated class ends in its address or a serial number, which differ from run to run. */
static void tidy_class_name(char *name)
{
	char *address = strstr(name, "+0x"), *lambda = strstr(name, LAMBDA "$");

	if (address)
		*address = 0;
	if (lambda)
		lambda[strlen(LAMBDA)] = 0;
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
}

bool method_read(struct vm *vm, uint64_t address, struct method *method)
{
	uint64_t body = vm_member(vm, address, HOTSPOT_METHOD_BODY);
	uint64_t pool = vm_member(vm, body, HOTSPOT_BODY_POOL);
	uint64_t class = vm_member(vm, pool, HOTSPOT_POOL_CLASS);
	uint64_t source = vm_member(vm, pool, HOTSPOT_POOL_SOURCE)
				  ?: vm_member(vm, class, HOTSPOT_CLASS_SOURCE);
	char *end;

	if (!read_symbol(vm, vm_member(vm, class, HOTSPOT_CLASS_NAME), method->name))
		return false;
	tidy_class_name(method->name);
	end = strchr(method->name, 0);
	*end = '.';
	if (!read_constant(vm, pool, vm_member(vm, body, HOTSPOT_BODY_NAME), end + 1))
		return false;
	if (!read_constant(vm, pool, source, method->file))
		method->file[0] = 0;
	method->pool_cache = vm_member(vm, pool, HOTSPOT_POOL_CACHE);
	method->bytecodes = body + vm->layout.type_bytes[HOTSPOT_TYPE_BODY];
	method->bytecode_count = (uint16_t)vm_member(vm, body, HOTSPOT_BODY_CODE_BYTES);
	method->has_lines = vm_member(vm, body, HOTSPOT_BODY_FLAGS) & HAS_LINE_TABLE;
	return true;
}

static uint32_t read_difference(struct vm_stream *stream)
{
	uint32_t folded = vm_stream_number(stream);

	return (folded >> 1) ^ -(folded & 1);
}

/* The table follows the bytecodes. It has each line's first index, as differences, in any order. */
uint32_t method_line(struct vm *vm, const struct method *method, uint64_t index)
{
	struct vm_stream table = { vm, method->bytecodes + method->bytecode_count, false };
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	if (!method->has_lines || index >= method->bytecode_count)
		return 0;
	for (int n = 0; n < MAX_LINE_ENTRIES; n++) {
		uint8_t entry = vm_stream_byte(&table);

		if (!entry)
			return table.failed ? 0 : best_line;
		start += entry == LONG_LINE_ENTRY ? read_difference(&table) : entry >> 3U;
		line += entry == LONG_LINE_ENTRY ? read_difference(&table) : entry & 7U;
		if (start == index && !table.failed)
			return line;
		if (start < index && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return 0;
}
