#include "elf/go_table.h"

#include "base/cursor.h"
#include "base/io.h"
#include "base/search.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_TEXT_OFFSET 24  /* of pcHeader.textStart */
#define MODULE_TEXT_OFFSET 176 /* of moduledata.text */
/* Of moduledata.gofunc, in words. */
#define MODULE_DATA_WORD_1_18 38
#define MODULE_DATA_WORD_1_20 40
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define FLAG_ASSEMBLY 4
#define FLAG_WRITES_SP 2
/* Many sections can describe the same bytes, so this is for all of them together. */
#define MAX_RELOCATION_BYTES (64 * MIB)
/* These bound the work for one address. */
#define MAX_LIST_BYTES MIB
#define MAX_TEXT_BYTES (16 * KIB)
#define MAX_INLINED 64
/* How far into its section the module data is looked for. */
#define MAX_SEARCHED_BYTES (64 * MIB)

struct go_table {
	void *bytes;
	uint64_t section_bytes;
	uint64_t header_address, names_address;
	uint32_t magic;
	uint8_t instruction_bytes;
	uint64_t count;
	uint64_t text; /* what the functions' addresses count from */
	struct cursor names, units, files, values, functions;
	void *data; /* go:func.*, which holds the trees of inlined calls; or NULL */
	uint64_t data_bytes;
};

struct function {
	uint64_t start;
	const char *name;
	uint32_t stack_values, file_values, line_values; /* offsets in go_table.values */
	uint32_t unit;
	uint8_t flags;
	uint32_t inline_values, inline_tree; /* 0 and UINT32_MAX if nothing is inlined */
};

static struct cursor from(struct cursor cursor, uint64_t offset)
{
	cursor_bytes(&cursor, offset);
	return cursor;
}

static struct cursor at_most(struct cursor cursor, size_t bytes)
{
	cursor.left = MIN(cursor.left, bytes);
	return cursor;
}

/* Addresses, and offsets in the index, took 8 bytes until Go 1.18. */
static size_t word_bytes(const struct go_table *table)
{
	return table->magic == MAGIC_1_16 ? 8 : 4;
}

static uint64_t index_word(const struct go_table *table, uint64_t number)
{
	struct cursor cursor = from(table->functions, number * word_bytes(table));

	return word_bytes(table) == 8 ? cursor_u64(&cursor) : cursor_u32(&cursor);
}

static bool read_header(struct go_table *table, struct cursor all)
{
	struct cursor *parts[] = { &table->names, &table->units, &table->files, &table->values,
				   &table->functions };
	struct cursor header = all;
	uint64_t previous = 0;

	table->magic = cursor_u32(&header);
	if ((table->magic != MAGIC_1_16 && table->magic != MAGIC_1_18 &&
	     table->magic != MAGIC_1_20) ||
	    cursor_u16(&header))
		return false;
	table->instruction_bytes = cursor_u8(&header);
	if (!table->instruction_bytes || cursor_u8(&header) != 8)
		return false;
	table->count = cursor_u64(&header);
	cursor_u64(&header); /* the number of files */
	table->text = table->magic == MAGIC_1_16 ? 0 : cursor_u64(&header);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t offset = cursor_u64(&header);

		*parts[i] = from(all, offset);
		if (offset <= previous || parts[i]->failed)
			return false;
		previous = offset;
	}
	return table->count && table->count < table->functions.left / (2 * word_bytes(table));
}

/* Some linkers leave a pointer in a PIE zero, and give its value only in the relocation. */
static void relocate(const struct sections *sections, int fd, uint64_t address, uint64_t *words,
		     size_t count)
{
	uint64_t unread = MAX_RELOCATION_BYTES;

	vec_each(section, &sections->headers) {
		if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
			continue;

		Elf64_Shdr part = { .sh_offset = section->sh_offset,
				    .sh_size = MIN(section->sh_size, unread) };
		autofree Elf64_Rela *all = section_read(&part, fd);

		unread -= part.sh_size;
		for (size_t i = 0; all && i < part.sh_size / sizeof(*all); i++) {
			uint64_t word = (all[i].r_offset - address) / sizeof(*words);

			if (word < count && !ELF64_R_SYM(all[i].r_info))
				words[word] = all[i].r_addend;
		}
	}
}

static uint64_t read_pointer(const struct image *image, const struct sections *sections, int fd,
			     uint64_t address)
{
	const Elf64_Phdr *segment = image_segment_at(image, address);
	uint64_t value;

	if (segment &&
	    io_read_at(fd, &value, sizeof(value), segment->p_offset + address - segment->p_vaddr) &&
	    value)
		return value;
	value = 0;
	relocate(sections, fd, address, &value, 1);
	return value;
}

/*
 * Finds where Go's code starts. With cgo that is not the start of .text, where C code comes first.
 */
static bool find_text(struct go_table *table, const struct image *image,
		      const struct sections *sections, int fd, uint64_t header_address)
{
	const Elf64_Shdr *module = sections_find(sections, ".go.module");

	if (table->magic == MAGIC_1_16)
		return true;
	if (!table->text)
		table->text =
			read_pointer(image, sections, fd, header_address + HEADER_TEXT_OFFSET);
	/* Go 1.26 leaves the header's field empty. */
	if (!table->text && module)
		table->text =
			read_pointer(image, sections, fd, module->sh_addr + MODULE_TEXT_OFFSET);
	return image_segment_at(image, table->text + index_word(table, 0));
}

static const Elf64_Shdr *find_section(const struct sections *sections)
{
	const Elf64_Shdr *own = sections_find(sections, ".gopclntab")
					?: sections_find(sections, ".data.rel.ro.gopclntab");

	/* The system's linker merges the table of a PIE or a library with other data. */
	if (!own && (sections_find(sections, ".go.buildinfo") ||
		     sections_find(sections, ".note.go.buildid")))
		return sections_find(sections, ".data.rel.ro");
	return own;
}

bool go_table_is_present(const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;

	sections_read(&sections, image, fd);
	return find_section(&sections);
}

struct go_table *go_table_load(const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;
	autofree struct go_table *table = xcalloc(1, sizeof(*table));
	autofree uint8_t *bytes = NULL;
	const Elf64_Shdr *section;

	sections_read(&sections, image, fd);
	section = find_section(&sections);
	bytes = section ? section_read(section, fd) : NULL;
	for (uint64_t at = 0; bytes && at < section->sh_size; at += 8) {
		if (!read_header(table, cursor_over(bytes + at, section->sh_size - at)))
			continue;
		if (!find_text(table, image, &sections, fd, section->sh_addr + at))
			return NULL;
		table->header_address = section->sh_addr + at;
		table->names_address = section->sh_addr + (uint64_t)(table->names.at - bytes);
		table->bytes = take(bytes);
		table->section_bytes = section->sh_size;
		return take(table);
	}
	return NULL;
}

/* The module data has no symbol once stripped, but starts with pointers to the header and names. */
static uint64_t find_data(const struct go_table *table, const struct sections *sections, int fd)
{
	const Elf64_Shdr *section =
		sections_find(sections, ".go.module") ?: sections_find(sections, ".noptrdata");
	size_t field = table->magic == MAGIC_1_18 ? MODULE_DATA_WORD_1_18 : MODULE_DATA_WORD_1_20;

	if (!section || table->magic == MAGIC_1_16)
		return 0;

	Elf64_Shdr part = { .sh_offset = section->sh_offset,
			    .sh_size = MIN(section->sh_size, MAX_SEARCHED_BYTES) };
	autofree uint64_t *words = section_read(&part, fd);
	size_t count = words ? part.sh_size / sizeof(*words) : 0;

	relocate(sections, fd, section->sh_addr, words, count);
	for (size_t i = 0; i + field < count; i++) {
		if (words[i] == table->header_address && words[i + 1] == table->names_address)
			return words[i + field];
	}
	return 0;
}

void go_table_load_inlined(struct go_table *table, const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;
	uint64_t address;

	sections_read(&sections, image, fd);
	address = find_data(table, &sections, fd);
	/* Nothing tells where the data ends, so this takes the rest of its section. */
	vec_each(section, &sections.headers) {
		uint64_t skipped = address - section->sh_addr;

		if (!address || section->sh_type != SHT_PROGBITS ||
		    !(section->sh_flags & SHF_ALLOC) || skipped >= section->sh_size)
			continue;

		Elf64_Shdr rest = { .sh_offset = section->sh_offset + skipped,
				    .sh_size = section->sh_size - skipped };

		table->data = section_read(&rest, fd);
		table->data_bytes = table->data ? rest.sh_size : 0;
		return;
	}
}

bool go_table_has_inlined(const struct go_table *table)
{
	return table->data;
}

uint64_t go_table_bytes(const struct go_table *table)
{
	return table ? table->section_bytes + table->data_bytes : 0;
}

void go_table_free(struct go_table *table)
{
	if (!table)
		return;
	free(table->bytes);
	free(table->data);
	free(table);
}

static const char *name_at(const struct go_table *table, uint32_t offset)
{
	struct cursor text = at_most(from(table->names, offset), MAX_TEXT_BYTES);

	return cursor_string(&text);
}

/* A function's record ends in the offsets of its other lists, and then in those of its data. */
static void read_inline_offsets(struct function *function, struct cursor record, uint32_t lists)
{
	uint8_t data_count;
	struct cursor list, tree;

	cursor_u8(&record); /* padding */
	data_count = cursor_u8(&record);
	list = from(record, sizeof(uint32_t) * PCDATA_INLINE_INDEX);
	tree = from(record, sizeof(uint32_t) * ((uint64_t)lists + FUNCDATA_INLINE_TREE));
	function->inline_values = lists > PCDATA_INLINE_INDEX ? cursor_u32(&list) : 0;
	function->inline_tree = cursor_u32(&tree);
	if (data_count <= FUNCDATA_INLINE_TREE || tree.failed)
		function->inline_tree = UINT32_MAX;
}

/* The index holds pairs of a start and an offset, and then the end of the last function. */
static bool find_function(const struct go_table *table, uint64_t address, struct function *function)
{
	uint64_t wanted = address - table->text;
	size_t past = SEARCH_FIRST(i, table->count + 1, index_word(table, 2 * i) > wanted);
	struct cursor record;
	uint32_t lists;

	if (!past || past > table->count)
		return false;
	function->start = table->text + index_word(table, 2 * (past - 1));
	record = from(table->functions, index_word(table, 2 * (past - 1) + 1));
	cursor_bytes(&record, word_bytes(table)); /* the start again */
	function->name = name_at(table, cursor_u32(&record));
	cursor_bytes(&record, 8); /* args, deferreturn */
	function->stack_values = cursor_u32(&record);
	function->file_values = cursor_u32(&record);
	function->line_values = cursor_u32(&record);
	lists = cursor_u32(&record);
	function->unit = cursor_u32(&record);
	cursor_bytes(&record, table->magic == MAGIC_1_20 ? 5 : 1); /* startLine, funcID */
	function->flags = cursor_u8(&record);
	read_inline_offsets(function, record, lists);
	return !record.failed && *function->name;
}

bool go_table_find(const struct go_table *table, const char *name, uint64_t *start, uint64_t *bytes)
{
	size_t size = strlen(name) + 1;

	for (uint64_t i = 0; i < table->count; i++) {
		struct cursor record =
			from(table->functions, index_word(table, 2 * i + 1) + word_bytes(table));
		struct cursor text = from(table->names, cursor_u32(&record));

		if (record.failed || text.left < size || memcmp(text.at, name, size) != 0)
			continue;
		*start = table->text + index_word(table, 2 * i);
		*bytes = minus_or_zero(index_word(table, 2 * i + 2), index_word(table, 2 * i));
		return true;
	}
	return false;
}

/* A list holds pairs: a zigzag change of the value, and how many instructions it lasts. */
static bool find_value(const struct go_table *table, const struct function *function, uint32_t list,
		       uint64_t address, int32_t *found)
{
	struct cursor cursor = at_most(from(table->values, list), MAX_LIST_BYTES);
	uint64_t end = function->start;
	uint32_t value = UINT32_MAX;

	for (bool first = true; list; first = false) {
		uint32_t change = (uint32_t)cursor_varint(&cursor);

		value += (change >> 1) ^ -(change & 1);
		end += cursor_varint(&cursor) * table->instruction_bytes;
		if (cursor.failed || (!change && !first))
			break;
		if (address < end) {
			*found = (int32_t)value;
			return true;
		}
	}
	return false;
}

static const char *find_file(const struct go_table *table, const struct function *function,
			     uint64_t address)
{
	struct cursor entry, text;
	const char *file;
	int32_t number;

	if (!find_value(table, function, function->file_values, address, &number) || number < 0)
		return NULL;
	entry = from(table->units, 4 * ((uint64_t)function->unit + number));
	text = at_most(from(table->files, cursor_u32(&entry)), MAX_TEXT_BYTES);
	file = cursor_string(&text);
	return entry.failed || !*file ? NULL : file;
}

static struct source_name position_of(const struct go_table *table, const struct function *function,
				      uint64_t address)
{
	struct source_name name = { 0 };
	int32_t line;

	if (find_value(table, function, function->line_values, address, &line) && line > 0) {
		name.file = find_file(table, function, address);
		name.line = name.file ? (uint32_t)line : 0;
	}
	return name;
}

/* Returns the callee's name, or "", and an address that has the position of the call. */
static const char *read_inlined_call(const struct go_table *table, const struct function *function,
				     uint32_t number, uint64_t *call)
{
	bool old = table->magic == MAGIC_1_18;
	uint64_t record_bytes = old ? 20 : 16, name_offset = old ? 12 : 4;
	struct cursor record = from(cursor_over(table->data, table->data_bytes),
				    function->inline_tree + number * record_bytes + name_offset);
	const char *name = name_at(table, cursor_u32(&record));

	*call = function->start + cursor_u32(&record);
	return record.failed ? "" : name;
}

/*
 * Fills in the inlined functions, the innermost first, and moves the address to the outermost call.
 * Returns how many there are, or -1 if the tree is damaged or too deep.
 */
static int find_inlined(const struct go_table *table, const struct function *function,
			uint64_t *address, struct source_name inlined[MAX_INLINED])
{
	int32_t number, callee = INT32_MAX;
	int count = 0;

	while (table->data &&
	       find_value(table, function, function->inline_values, *address, &number) &&
	       number >= 0) {
		/* A caller comes before its callees in the tree. */
		if (count == MAX_INLINED || number >= callee)
			return -1;
		inlined[count] = position_of(table, function, *address);
		inlined[count].function =
			read_inlined_call(table, function, (uint32_t)number, address);
		if (!*inlined[count++].function)
			return -1;
		callee = number;
	}
	return count;
}

bool go_table_name(const struct go_table *table, uint64_t address, struct source_names *found)
{
	struct source_name inlined[MAX_INLINED], outer = { 0 };
	struct function function;
	int32_t used_bytes;
	int count;

	/* The list of stack sizes covers just the function's code, so it rules out the padding. */
	if (!find_function(table, address, &function) ||
	    !find_value(table, &function, function.stack_values, address, &used_bytes))
		return false;
	count = find_inlined(table, &function, &address, inlined);
	if (count >= 0)
		outer = position_of(table, &function, address);
	outer.function = function.name;
	vec_push(&found->all, outer);
	while (count-- > 0)
		vec_push(&found->all, inlined[count]);
	return true;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	struct function function;

	if (!find_function(table, address, &function))
		return false;
	*frame = (struct go_frame){ .function = function.name,
				    .offset = address - function.start,
				    .moves_stack = function.flags & FLAG_WRITES_SP };
	return find_value(table, &function, function.stack_values, address, &frame->used_bytes);
}

uint64_t go_table_find_assembly(const struct go_table *table, const char *name)
{
	struct function function;

	for (uint64_t i = 0; i < table->count; i++) {
		if (find_function(table, table->text + index_word(table, 2 * i), &function) &&
		    function.flags & FLAG_ASSEMBLY && !strcmp(function.name, name))
			return function.start;
	}
	return 0;
}
