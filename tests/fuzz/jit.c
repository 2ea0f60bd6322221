/* Parses the input as a perf map and as a jitdump file, and looks up what they listed. */
#include "fuzz.h"
#include "runtimes/jit/table.h"

/* A file is read while it grows, so the parsers get half of it first. */
static void parse_map(struct jit_table *table, const char *text, size_t bytes)
{
	autofree char *half = fuzz_copy(text, bytes / 2);
	size_t done = jit_table_parse_map(table, half, bytes / 2);

	fuzz_require(done <= bytes / 2);
	jit_table_parse_map(table, text + done, bytes - done);
}

static void parse_dump(struct jit_table *table, const uint8_t *data, size_t bytes)
{
	bool timed;
	size_t start = jit_table_parse_dump_header(data, bytes, &timed);

	if (!start || start > bytes)
		return;
	data += start;
	bytes -= start;

	autofree uint8_t *half = fuzz_copy(data, bytes / 2);
	size_t done = jit_table_parse_dump(table, half, bytes / 2, timed);

	if (done < bytes)
		jit_table_parse_dump(table, data + done, bytes - done, timed);
}

static void look_up(const struct jit_table *table, uint64_t address, uint64_t time_ns)
{
	uint32_t found = jit_table_find(table, address, time_ns);

	if (!found)
		return;

	const struct jit_function *function = &table->functions.items[found - 1];

	fuzz_require(address - function->start < function->bytes);
	fuzz_require(strlen(jit_table_name(table, found)) <= KIB);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct jit_table table = { 0 };

	parse_map(&table, (const char *)data, bytes);
	parse_dump(&table, data, bytes);
	vec_each(function, &table.functions) {
		look_up(&table, function->start, function->time_ns);
		look_up(&table, function->start + function->bytes, UINT64_MAX);
	}
	jit_table_free(&table);
	return 0;
}

void fuzz_make_seeds(seed_list *seeds)
{
	static const char map[] = "1000 20 first\n0x1010 0x2000 second one\r\nbad line\n3000 8 cut";
	static const uint64_t dump[] = {
		/* The header: magic and version, size, pid, time and flags. */
		0x14a695444, JIT_DUMP_HEADER_BYTES, 0, 0, 0,
		/* A load: kind and size, time, thread, mapping, address, size, number and name. */
		64ULL << 32, 1, 0, 0, 0x1000, 0x20, 1, 'f',
		/* A move, which has the new address after the old. */
		64ULL << 32 | 1, 2, 0, 0, 0x1000, 0x2ff0, 0x20, 1
	};

	buffer_add(seed_new(seeds), map, strlen(map));
	buffer_add(seed_new(seeds), dump, sizeof(dump));
}
