#include "symbols/symbols.h"

#include "base/search.h"
#include "base/text.h"
#include "elf/dynamic.h"
#include "elf/stubs.h"

#define MAX_NAME_BYTES (16 * KIB)
#define MAX_SYMBOLS (1U << 23)
/* For all of a file's names together. Symbols can share one long name, so its size is no bound. */
#define MAX_TOTAL_NAME_BYTES (256 * MIB)

struct candidate {
	const char *name;
	uint32_t length;      /* without the @version */
	uint16_t underscores; /* at the start */
	bool local;
};

struct candidates {
	VEC(struct candidate) all;
	struct ranges of[SYMBOL_KIND_COUNT]; /* each value is an index in `all` */
	char *strings[2];
	size_t name_bytes;
};

/* Assemblers mark code and data with "$x" and "$d", and linkers mark the ends of sections. */
static bool is_mark(const char *name)
{
	return name[0] == '$' || name[0] == '.' || text_starts(name, "__start_") ||
	       text_starts(name, "__stop_");
}

/* SYMBOL_KIND_COUNT for a symbol that is of no use. */
static enum symbol_kind kind_of(const Elf64_Sym *symbol, const char *name)
{
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return SYMBOL_KIND_COUNT;
	switch (ELF64_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return symbol->st_size ? SYMBOL_FUNCTION : SYMBOL_ENTRY;
	case STT_NOTYPE: /* assembly does not always give a type */
		if (symbol->st_size)
			return SYMBOL_FUNCTION;
		return is_mark(name) ? SYMBOL_KIND_COUNT : SYMBOL_LABEL;
	case STT_OBJECT: /* only one that can hold a lock */
		return symbol->st_size >= sizeof(int) ? SYMBOL_VARIABLE : SYMBOL_KIND_COUNT;
	default:
		return SYMBOL_KIND_COUNT;
	}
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

		if (symbol->st_name >= string_table->sh_size)
			continue;
		name = strings + symbol->st_name;

		enum symbol_kind kind = kind_of(symbol, name);

		if (kind == SYMBOL_KIND_COUNT)
			continue;
		length = strnlen(name, MAX_NAME_BYTES);
		candidates->name_bytes += length;
		if (candidates->name_bytes > MAX_TOTAL_NAME_BYTES)
			break;
		version = memchr(name, '@', length);
		if (version)
			length = version - name;
		if (!length)
			continue;
		ranges_add(&candidates->of[kind], symbol->st_value, symbol->st_size ?: 1,
			   (uint32_t)candidates->all.count);
		if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
			ranges_add(&candidates->of[SYMBOL_RESOLVER], symbol->st_value, 1,
				   (uint32_t)candidates->all.count);
		vec_push(&candidates->all,
			 (struct candidate){ name, (uint32_t)length,
					     count_underscores(name, length),
					     ELF64_ST_BIND(symbol->st_info) == STB_LOCAL });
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

static void add_symbol(struct symbols *symbols, enum symbol_kind kind, uint64_t start,
		       uint32_t bytes, const char *name, size_t length)
{
	ranges_add(&symbols->of[kind], start, bytes, (uint32_t)symbols->names.count);
	buffer_add(&symbols->names, name, length);
	buffer_add(&symbols->names, "", 1);
}

static void keep_best_aliases(struct symbols *symbols, const struct candidates *candidates,
			      enum symbol_kind kind)
{
	const struct candidate *best = NULL;
	size_t count = candidates->of[kind].all.count;

	for (size_t i = 0; i < count; i++) {
		const struct range *range = &candidates->of[kind].all.items[i];
		const struct candidate *candidate = &candidates->all.items[range->value];

		if (!best || is_better(candidate, best))
			best = candidate;
		if (i + 1 < count && range[1].start == range->start &&
		    range[1].bytes == range->bytes)
			continue;
		add_symbol(symbols, kind, range->start, range->bytes, best->name, best->length);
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
	for (enum symbol_kind kind = 0; kind < SYMBOL_KIND_COUNT; kind++) {
		ranges_sort(&candidates.of[kind]);
		keep_best_aliases(symbols, &candidates, kind);
		vec_free(&candidates.of[kind].all);
	}

	vec_free(&candidates.all);
	free(candidates.strings[0]);
	free(candidates.strings[1]);
}

struct stub_loader {
	struct symbols *stubs;
	const struct symbols *own;
	const struct symbols *separate;
};

static void add_stub(void *context, const struct stub *stub, const char *name, uint64_t resolver)
{
	struct stub_loader *loader = context;

	if (!name)
		name = symbols_find(loader->own, SYMBOL_RESOLVER, resolver, NULL)
			       ?: symbols_find(loader->separate, SYMBOL_RESOLVER, resolver, NULL);
	if (name && name[0] && loader->stubs->names.count < MAX_TOTAL_NAME_BYTES)
		add_symbol(loader->stubs, SYMBOL_STUB, stub->start, stub->bytes, name,
			   strnlen(name, MAX_NAME_BYTES));
}

void symbols_load_stubs(struct symbols *stubs, const struct debug_file *file,
			const struct symbols *own, const struct symbols *separate)
{
	stubs_each(file, add_stub, &(struct stub_loader){ stubs, own, separate });
	ranges_sort(&stubs->of[SYMBOL_STUB]);
}

void symbols_free(struct symbols *symbols)
{
	for (enum symbol_kind kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
		vec_free(&symbols->of[kind].all);
	vec_free(&symbols->names);
}

uint64_t symbols_bytes(const struct symbols *symbols)
{
	uint64_t bytes = symbols->names.count;

	for (enum symbol_kind kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
		bytes += symbols->of[kind].all.capacity * sizeof(struct range);
	return bytes;
}

const char *symbols_find(const struct symbols *symbols, enum symbol_kind kind, uint64_t address,
			 struct range *extent)
{
	const struct range *range = ranges_find(&symbols->of[kind], address);

	if (!range)
		return NULL;
	if (extent)
		*extent = *range;
	return (const char *)symbols->names.items + range->value;
}

/*
 * One unwind entry can cover several functions, but a label inside it is only a place to jump to.
 */
const char *symbols_find_sizeless(const struct symbols *symbols, uint64_t start, uint64_t address)
{
	const struct ranges *entries = &symbols->of[SYMBOL_ENTRY];
	size_t past = SEARCH_FIRST(i, entries->all.count, entries->all.items[i].start > address);

	if (past && entries->all.items[past - 1].start >= start)
		return (const char *)symbols->names.items + entries->all.items[past - 1].value;
	return symbols_find(symbols, SYMBOL_LABEL, start, NULL);
}
