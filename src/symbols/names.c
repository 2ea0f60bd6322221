#include "symbols/names.h"

#include "elf/functions.h"
#include "elf/go_table.h"
#include "elf/unpack.h"
#include "process/modules.h"
#include "symbols/debug_info.h"

static void load_separate(struct module *module, const struct debug_file *own)
{
	cleanup(debug_file_close) struct debug_file debug = DEBUG_FILE_CLOSED;
	struct names *names = &module->names;

	if (debug_file_find_local(&debug, module->file) ||
	    debug_file_fetch(&debug, module->file, module->image.build_id)) {
		symbols_load(&names->debug_symbols, &debug.image, debug.fd);
		if (!names->debug_info)
			names->debug_info = debug_info_load(&debug, module->file);
	}
	debug_file_close(&debug);
	if (!names->debug_symbols.ranges.all.count && unpack_mini_debug(&debug, own))
		symbols_load(&names->debug_symbols, &debug.image, debug.fd);
}

static void load(struct module *module)
{
	cleanup(debug_file_close) struct debug_file own = DEBUG_FILE_CLOSED;
	struct names *names = &module->names;

	if (!debug_file_adopt(&own, file_borrow(module->file), file_path(module->file)))
		return;
	names->loaded = true;
	symbols_load(&names->symbols, &module->image, own.fd);
	names->go = go_table_load(&module->image, own.fd);
	names->debug_info = debug_info_load(&own, module->file);
	if (!names->debug_info || !sections_find(&own.sections, ".symtab"))
		load_separate(module, &own);
}

static uint64_t find_function_start(struct module *module, uint64_t address)
{
	struct names *names = &module->names;
	const struct range *function;

	if (!names->has_functions) {
		autoclose int fd = file_borrow(module->file);

		if (fd >= 0)
			functions_load(&names->functions, &module->image, fd);
		names->has_functions = fd >= 0;
	}
	function = ranges_find(&names->functions, address);
	return function ? function->start : address;
}

/* Symbols go before DWARF, which knows a function by its private name, as `__libc_read`. */
static struct source_name find_in_tables(struct names *names, uint64_t address)
{
	struct source_name name = { 0 };
	const char *symbol;

	if (names->go && go_table_name(names->go, address, &name))
		return name;
	symbol = symbols_find(&names->symbols, address)
			 ?: symbols_find(&names->debug_symbols, address);
	return (struct source_name){
		.function = symbol ? spellings_of_symbol(&names->spellings, symbol) : NULL,
	};
}

uint64_t names_find(const struct code_place *place, struct source_names *found)
{
	size_t first = found->all.count;
	struct source_name outer;
	struct names *names;

	if (!place->module || !place->module->file)
		return place->address;
	names = &place->module->names;
	if (!names->loaded)
		load(place->module);
	outer = find_in_tables(names, place->address);
	if (names->debug_info)
		debug_info_name(names->debug_info, place->address, &names->spellings, found);
	if (found->all.count == first)
		vec_push(&found->all, outer);
	else if (outer.function)
		found->all.items[first].function = outer.function;
	if (found->all.items[first].function)
		return place->address;
	found->all.count = first;
	return find_function_start(place->module, place->address);
}

void names_free(struct names *names)
{
	symbols_free(&names->symbols);
	symbols_free(&names->debug_symbols);
	debug_info_free(names->debug_info);
	if (names->go)
		go_table_free(names->go);
	vec_free(&names->functions.all);
	spellings_free(&names->spellings);
}
