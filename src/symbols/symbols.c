#include "symbols/symbols.h"

#include "elf/dynamic.h"

#define MAX_NAME_BYTES (16 * KIB)
#define MAX_SYMBOLS (1U << 23)
/* For all of a file's names together. Symbols can share one long name, so its size is no bound. */
#define MAX_TOTAL_NAME_BYTES (256 * MIB)

struct candidate {
	const char *name;
	uint32_t length;      /* without the @version */
	uint16_t underscores; /* at the start */
	bool local;
	bool variable;
};

struct candidates {
	VEC(struct candidate) all;
	struct ranges ranges; /* each value is an index in `all` */
	char *strings[2];
	size_t name_bytes;
};

static bool is_function(const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	/* Assembly that gives a size does not always give a type. */
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_size && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
}

/* Only one that can hold a lock is of use. */
static bool is_variable(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size >= sizeof(int) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
}

static uint16_t count_underscores(const char *name, size_t length)
{
	uint16_t count = 0;

	while (count < length && name[count] == '_')
		count++;
	return count;
}

/* Returns the strings that the new candidates point into. */
static char *add_table(struct candidates *candidates, const Elf64_Shdr *table,
		       const Elf64_Shdr *string_table, int fd)
{
	size_t count = table->sh_size / sizeof(Elf64_Sym);
	autofree Elf64_Sym *symbols = count <= MAX_SYMBOLS ? section_read(table, fd) : NULL;
	char *strings = symbols ? section_read(string_table, fd) : NULL;

	for (size_t i = 0; strings && i < count; i++) {
		const Elf64_Sym *symbol = &symbols[i];
		const char *name, *version;
		size_t length;

		if (!(is_function(symbol) || is_variable(symbol)) ||
		    symbol->st_name >= string_table->sh_size)
			continue;
		name = strings + symbol->st_name;
		length = strnlen(name, MAX_NAME_BYTES);
		candidates->name_bytes += length;
		if (candidates->name_bytes > MAX_TOTAL_NAME_BYTES)
			break;
		version = memchr(name, '@', length);
		if (version)
			length = version - name;
		if (!length)
			continue;
		ranges_add(&candidates->ranges, symbol->st_value, symbol->st_size,
			   (uint32_t)candidates->all.count);
		vec_push(&candidates->all,
			 (struct candidate){ name, (uint32_t)length,
					     count_underscores(name, length),
					     ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
					     is_variable(symbol) });
	}
	return strings;
}

static char *add_section(struct candidates *candidates, const struct sections *sections,
			 const char *name, int fd)
{
	const Elf64_Shdr *table = sections_find(sections, name);

	if (!table || table->sh_link >= sections->headers.count)
		return NULL;
	return add_table(candidates, table, &sections->headers.items[table->sh_link], fd);
}

/* Weak counts as global: the C library's public names are weak aliases of its private ones. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (a->local != b->local)
		return b->local;
	if (a->underscores != b->underscores)
		return a->underscores < b->underscores;
	if (a->length != b->length)
		return a->length < b->length;
	return memcmp(a->name, b->name, a->length) < 0;
}

static void keep_best_aliases(struct symbols *symbols, const struct candidates *candidates)
{
	const struct candidate *best = NULL;
	size_t count = candidates->ranges.all.count;

	for (size_t i = 0; i < count; i++) {
		const struct range *range = &candidates->ranges.all.items[i];
		const struct candidate *candidate = &candidates->all.items[range->value];

		if (!best || is_better(candidate, best))
			best = candidate;
		if (i + 1 < count && range[1].start == range->start &&
		    range[1].bytes == range->bytes)
			continue;
		ranges_add(best->variable ? &symbols->variables : &symbols->ranges, range->start,
			   range->bytes, (uint32_t)symbols->names.count);
		buffer_add(&symbols->names, best->name, best->length);
		buffer_add(&symbols->names, "", 1);
		best = NULL;
	}
}

void symbols_load(struct symbols *symbols, const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;
	struct candidates candidates = { 0 };
	Elf64_Shdr table, strings;

	sections_read(&sections, image, fd);
	candidates.strings[0] = add_section(&candidates, &sections, ".symtab", fd);
	candidates.strings[1] = add_section(&candidates, &sections, ".dynsym", fd);
	if (!sections.names && dynamic_find_symbols(image, fd, &table, &strings))
		candidates.strings[1] = add_table(&candidates, &table, &strings, fd);
	ranges_sort(&candidates.ranges);
	keep_best_aliases(symbols, &candidates);

	vec_free(&candidates.all);
	vec_free(&candidates.ranges.all);
	free(candidates.strings[0]);
	free(candidates.strings[1]);
}

void symbols_free(struct symbols *symbols)
{
	vec_free(&symbols->ranges.all);
	vec_free(&symbols->variables.all);
	vec_free(&symbols->names);
}

const char *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct range *range = ranges_find(&symbols->ranges, address);

	return range ? (const char *)symbols->names.items + range->value : NULL;
}

const char *symbols_find_variable(const struct symbols *symbols, uint64_t address,
				  struct range *extent)
{
	const struct range *range = ranges_find(&symbols->variables, address);

	if (!range)
		return NULL;
	*extent = *range;
	return (const char *)symbols->names.items + range->value;
}
