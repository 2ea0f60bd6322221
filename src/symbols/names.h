/* Names the places in one module, trying each source in turn. Only the namer's thread asks. */
#pragma once

#include "process/namer.h"
#include "symbols/spellings.h"
#include "symbols/symbols.h"

/* Nothing is loaded until a place in the module is asked about. */
struct names {
	bool loaded;
	bool has_functions;
	struct symbols symbols;
	struct symbols debug_symbols; /* from the debug file, or else MiniDebugInfo */
	struct debug_info *debug_info;
	struct go_table *go;
	struct ranges functions;
	struct spellings spellings;
};

struct source_names {
	VEC(struct source_name) all;
};

/* Appends the place's names, which live as long as its module. Returns naming.function_start. */
uint64_t names_find(const struct code_place *place, struct source_names *found);
void names_free(struct names *names);
