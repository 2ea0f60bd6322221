#include "runtimes/jit/table.h"

#include <ctype.h>

#include "base/cursor.h"

#define PAGE_SHIFT 12
#define MAX_FUNCTION_BYTES (16 * MIB)
#define MAX_NAME_BYTES 1024
#define MAX_PAGES (2 * GIB >> PAGE_SHIFT)
#define MAX_LINKS (4U << 20)
#define MAX_NAMES_BYTES (128 * MIB)
/* Bounds a look-up in a page that has been written over and over. */
#define MAX_STEPS 4096
#define UNLISTED "[unknown]"

#define DUMP_MAGIC 0x4a695444
#define DUMP_ARCH_CLOCK 0x1
#define DUMP_PREFIX_BYTES 16
#define DUMP_MAX_FIXED_BYTES 64
enum {
	DUMP_LOAD,
	DUMP_MOVE
};

uint64_t jit_table_bytes(const struct jit_table *table)
{
	return table->names.bytes.count + table->functions.count * sizeof(struct jit_function) +
	       table->links.count * sizeof(struct jit_link);
}

void jit_table_give_up(struct jit_table *table)
{
	table->full = true;
	intern_free(&table->pages);
}

/* A full table finds nothing, since unlisted code may have replaced the code that it lists. */
static void add_function(struct jit_table *table, struct jit_function function)
{
	uint64_t last = function.start + function.bytes - 1;

	if (table->full || intern_count(&table->pages) >= MAX_PAGES ||
	    table->links.count >= MAX_LINKS || table->names.bytes.count >= MAX_NAMES_BYTES) {
		jit_table_give_up(table);
		return;
	}
	vec_push(&table->functions, function);
	for (uint64_t page = function.start >> PAGE_SHIFT; page <= last >> PAGE_SHIFT; page++) {
		uint32_t *newest = vec_at(&table->newest_links,
					  intern_add(&table->pages, &page, sizeof(page)));

		vec_push(&table->links,
			 (struct jit_link){ (uint32_t)table->functions.count, *newest });
		*newest = (uint32_t)table->links.count;
	}
}

static bool is_plausible(uint64_t start, uint64_t bytes)
{
	return bytes && bytes <= MAX_FUNCTION_BYTES && start + bytes > start;
}

static void add_named(struct jit_table *table, uint64_t start, uint64_t bytes, uint64_t time_ns,
		      const char *name, size_t name_bytes)
{
	if (!is_plausible(start, bytes) || !name_bytes)
		return;

	uint32_t id = table->names.bytes.count < MAX_NAMES_BYTES
			      ? intern_add(&table->names, name, MIN(name_bytes, MAX_NAME_BYTES))
			      : 0;

	add_function(table, (struct jit_function){ start, time_ns, (uint32_t)bytes, id });
}

static size_t skip_blanks(struct cursor *line)
{
	size_t skipped = 0;

	for (; line->left && isblank(*line->at); skipped++)
		cursor_u8(line);
	return skipped;
}

/* Hex digits, with or without 0x, and the blanks after them. */
static uint64_t parse_hex(struct cursor *line)
{
	uint64_t value = 0;
	size_t digits = 0;

	if (line->left > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		cursor_u16(line);
	for (; line->left && isxdigit(*line->at) && !(value >> 60); digits++) {
		int digit = tolower(cursor_u8(line));

		value = value << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	if (!digits || !skip_blanks(line))
		cursor_fail(line);
	return value;
}

static void parse_line(struct jit_table *table, struct cursor line)
{
	skip_blanks(&line);

	uint64_t start = parse_hex(&line), bytes = parse_hex(&line);

	while (line.left && isspace(line.at[line.left - 1]))
		line.left--;
	if (!line.failed)
		add_named(table, start, bytes, 0, (const char *)line.at, line.left);
}

size_t jit_table_parse_map(struct jit_table *table, const char *text, size_t bytes)
{
	size_t done = 0;

	for (const char *end; (end = memchr(text + done, '\n', bytes - done));) {
		parse_line(table, cursor_over(text + done, (size_t)(end - text) - done));
		done = (size_t)(end - text) + 1;
	}
	return done;
}

size_t jit_table_parse_dump_header(const void *data, size_t bytes, bool *timed)
{
	struct cursor in = cursor_over(data, bytes);
	uint32_t magic = cursor_u32(&in);

	cursor_u32(&in); /* version */

	uint32_t header_bytes = cursor_u32(&in);

	cursor_bytes(&in, 20); /* machine, padding, pid and time */
	*timed = !(cursor_u64(&in) & DUMP_ARCH_CLOCK);
	if (in.failed || magic != DUMP_MAGIC || header_bytes < JIT_DUMP_HEADER_BYTES)
		return 0;
	return header_bytes;
}

static void parse_record(struct jit_table *table, uint32_t kind, uint64_t time_ns, struct cursor in)
{
	cursor_bytes(&in, 16); /* pid, tid and the address of the mapping */

	uint64_t address = cursor_u64(&in);
	uint64_t moved_to = kind == DUMP_MOVE ? cursor_u64(&in) : 0;
	uint64_t bytes = cursor_u64(&in);

	cursor_u64(&in); /* its number */
	if (in.failed)
		return;
	if (kind == DUMP_LOAD) {
		const char *name = (const char *)in.at;

		add_named(table, address, bytes, time_ns, name, strnlen(name, in.left));
		return;
	}

	uint32_t found = jit_table_find(table, address, UINT64_MAX);

	/* Code that the table does not list still replaces what was there. */
	if (!found)
		add_named(table, moved_to, bytes, time_ns, UNLISTED, strlen(UNLISTED));
	else if (is_plausible(moved_to, bytes))
		add_function(table,
			     (struct jit_function){ moved_to, time_ns, (uint32_t)bytes,
						    table->functions.items[found - 1].name });
}

size_t jit_table_parse_dump(struct jit_table *table, const void *data, size_t bytes, bool timed)
{
	size_t done = 0;

	while (done + DUMP_PREFIX_BYTES <= bytes) {
		struct cursor in = cursor_over((const uint8_t *)data + done, bytes - done);
		uint32_t kind = cursor_u32(&in), record_bytes = cursor_u32(&in);
		uint64_t time_ns = cursor_u64(&in);

		if (record_bytes < DUMP_PREFIX_BYTES)
			return SIZE_MAX;

		/* The machine code that follows the name is of no use here. */
		struct cursor body = cursor_part(&in, MIN(record_bytes - DUMP_PREFIX_BYTES,
							  DUMP_MAX_FIXED_BYTES + MAX_NAME_BYTES));

		if (body.failed)
			break;
		if (kind == DUMP_LOAD || kind == DUMP_MOVE)
			parse_record(table, kind, timed ? time_ns : 0, body);
		done += record_bytes;
	}
	return done;
}

uint32_t jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time_ns)
{
	uint64_t page = address >> PAGE_SHIFT;
	uint32_t id = intern_find(&table->pages, &page, sizeof(page));
	uint32_t link = id == INTERN_NONE ? 0 : table->newest_links.items[id];

	for (int step = 0; link && step < MAX_STEPS; step++) {
		const struct jit_link *each = &table->links.items[link - 1];
		const struct jit_function *function = &table->functions.items[each->function - 1];

		if (address - function->start < function->bytes && function->time_ns <= time_ns)
			return each->function;
		link = each->older;
	}
	return 0;
}

const char *jit_table_name(const struct jit_table *table, uint32_t found)
{
	return intern_text(&table->names, table->functions.items[found - 1].name);
}

struct jit_table jit_table_survivors(const struct jit_table *table, uint64_t time_ns)
{
	struct jit_table survivors = { 0 };

	vec_each(function, &table->functions) {
		uint32_t found = jit_table_find(table, function->start, time_ns);
		const struct jit_function *heir =
			found ? &table->functions.items[found - 1] : function;
		const char *name = intern_text(&table->names, function->name);

		if (heir <= function ||
		    heir->start + heir->bytes < function->start + function->bytes)
			add_named(&survivors, function->start, function->bytes, function->time_ns,
				  name, strlen(name));
	}
	return survivors;
}

void jit_table_free(struct jit_table *table)
{
	intern_free(&table->names);
	vec_free(&table->functions);
	intern_free(&table->pages);
	vec_free(&table->newest_links);
	vec_free(&table->links);
}
