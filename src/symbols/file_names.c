#include "symbols/file_names.h"

#include "elf/functions.h"
#include "elf/go_table.h"
#include "elf/unpack.h"
#include "symbols/debug_info.h"

#define MAX_SUMMED_BYTES (512 * MIB)

static bool charge(struct file_names *names, uint64_t bytes)
{
	return names->file->charge(names->file, bytes, NEED_STACKS_OR_NAMES);
}

static void charge_or_drop(struct file_names *names, struct symbols *symbols)
{
	if (charge(names, symbols_bytes(symbols)))
		return;
	symbols_free(symbols);
	*symbols = (struct symbols){ 0 };
}

static void load_symbols(struct file_names *names, struct symbols *symbols,
			 const struct image *image, int fd)
{
	symbols_load(symbols, image, fd);
	charge_or_drop(names, symbols);
}

static void load_separate(struct file_names *names, const struct debug_file *own)
{
	cleanup(debug_file_close) struct debug_file debug = DEBUG_FILE_CLOSED;

	if (debug_file_find_local(&debug, names->file, MAX_SUMMED_BYTES) ||
	    debug_file_fetch(&debug, names->file, names->image->build_id)) {
		load_symbols(names, &names->debug_symbols, &debug.image, debug.fd);
		if (!names->debug_info)
			names->debug_info = debug_info_load(&debug, names->file);
	}
	debug_file_close(&debug);
	if (!names->debug_symbols.of[SYMBOL_FUNCTION].all.count && unpack_mini_debug(&debug, own))
		load_symbols(names, &names->debug_symbols, &debug.image, debug.fd);
}

static void load(struct file_names *names)
{
	cleanup(debug_file_close) struct debug_file own = DEBUG_FILE_CLOSED;

	if (!debug_file_adopt(&own, names->file->borrow(names->file), names->file->path))
		return;
	names->loaded = true;
	load_symbols(names, &names->symbols, names->image, own.fd);
	names->go = go_table_load(names->image, own.fd);
	if (names->go)
		go_table_load_inlined(names->go, names->image, own.fd);
	if (names->go && !charge(names, go_table_bytes(names->go)))
		go_table_free(take(names->go));
	names->debug_info = debug_info_load(&own, names->file);
	if (!names->debug_info || !sections_find(&own.sections, ".symtab"))
		load_separate(names, &own);
	symbols_load_stubs(&names->stubs, &own, &names->symbols, &names->debug_symbols);
	charge_or_drop(names, &names->stubs);
}

static const struct range *find_function(struct file_names *names, uint64_t address)
{
	if (!names->has_functions) {
		autoclose int fd = names->file->borrow(names->file);

		if (fd >= 0)
			functions_load(&names->functions, names->image, fd);
		if (!charge(names, names->functions.all.count * sizeof(struct range)))
			vec_free(&names->functions.all);
		names->has_functions = fd >= 0;
	}
	return ranges_find(&names->functions, address);
}

static const char *find_in_either(struct file_names *names, enum symbol_kind kind, uint64_t address,
				  struct range *extent)
{
	return symbols_find(&names->symbols, kind, address, extent)
		       ?: symbols_find(&names->debug_symbols, kind, address, extent);
}

/* Symbols go before DWARF, which knows a function by its private name, as `__libc_read`. */
static const char *find_symbol(struct file_names *names, uint64_t address)
{
	const char *callee = symbols_find(&names->stubs, SYMBOL_STUB, address, NULL);
	const char *symbol = callee ?: find_in_either(names, SYMBOL_FUNCTION, address, NULL);
	const char *spelled = symbol ? spellings_of_symbol(&names->spellings, symbol) : NULL;
	autofree char *stub = callee && spelled ? xasprintf("%s@plt", spelled) : NULL;

	return stub ? spellings_keep(&names->spellings, stub) : spelled;
}

static const char *find_sizeless(struct file_names *names, const struct range *function,
				 uint64_t address)
{
	const char *symbol =
		symbols_find_sizeless(&names->symbols, function->start, address)
			?: symbols_find_sizeless(&names->debug_symbols, function->start, address);

	return symbol ? spellings_of_symbol(&names->spellings, symbol) : NULL;
}

uint64_t file_names_find(struct file_names *names, uint64_t address, struct source_names *found)
{
	size_t first = found->all.count;
	struct source_name outer;

	if (!names->loaded)
		load(names);
	if (names->go && go_table_name(names->go, address, found)) {
		if (go_table_has_inlined(names->go))
			return address;
		outer = found->all.items[first];
		found->all.count = first;
	} else {
		outer = (struct source_name){ .function = find_symbol(names, address) };
	}
	if (names->debug_info)
		debug_info_name(names->debug_info, address, &names->spellings, found);
	if (found->all.count == first)
		vec_push(&found->all, outer);
	else if (outer.function)
		found->all.items[first].function = outer.function;
	if (found->all.items[first].function)
		return address;

	const struct range *function = find_function(names, address);

	if (function)
		found->all.items[first].function = find_sizeless(names, function, address);
	if (found->all.items[first].function)
		return address;
	found->all.count = first;
	return function ? function->start : address;
}

/*
 * Whether a variable of this size, with a futex word there, is just one of the C library's locks.
 */
static bool is_whole_lock(uint64_t bytes, uint64_t offset)
{
	bool condition = bytes == 48 && (offset == 32 || offset == 40);
	bool rwlock = bytes == 56 && offset <= 12;
	bool musl_mutex = bytes == 40 && offset == 4;

	return condition || rwlock || musl_mutex;
}

uint64_t file_names_find_lock(struct file_names *names, uint64_t address,
			      struct source_names *found)
{
	struct range extent;

	if (!names->loaded)
		load(names);

	const char *symbol = find_in_either(names, SYMBOL_VARIABLE, address, &extent);

	if (!symbol)
		return 0;
	vec_push(&found->all, (struct source_name){
				      .function = spellings_of_symbol(&names->spellings, symbol) });
	return is_whole_lock(extent.bytes, address - extent.start) ? 0 : address - extent.start;
}

void file_names_free(struct file_names *names)
{
	symbols_free(&names->symbols);
	symbols_free(&names->debug_symbols);
	symbols_free(&names->stubs);
	debug_info_free(names->debug_info);
	if (names->go)
		go_table_free(names->go);
	vec_free(&names->functions.all);
	spellings_free(&names->spellings);
}
