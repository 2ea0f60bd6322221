#include "stacks/names.h"

#include "stacks/functions.h"
#include "stacks/modules.h"

static const char *find_symbol(struct module *module, uint64_t address)
{
	struct names *names = &module->names;

	if (!names->has_symbols) {
		autoclose int fd = file_borrow(module->file);

		if (fd >= 0)
			symbols_load(&names->symbols, &module->image, fd);
		names->has_symbols = fd >= 0;
	}
	return symbols_find(&names->symbols, address);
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

uint64_t names_find(const struct code_place *place, struct source_names *found)
{
	const char *function;

	if (!place->module || !place->module->file)
		return place->address;
	function = find_symbol(place->module, place->address);
	if (!function)
		return find_function_start(place->module, place->address);
	vec_push(&found->all, (struct source_name){ .function = function });
	return place->address;
}

void names_free(struct names *names)
{
	symbols_free(&names->symbols);
	vec_free(&names->functions.all);
}
