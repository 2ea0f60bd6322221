/* Names the places in one module, trying each source in turn. Only the namer's thread asks. */
#pragma once

#include "stacks/namer.h"
#include "stacks/symbols.h"

/* Each source is loaded when it is first needed. */
struct names {
	bool has_symbols;
	bool has_functions;
	struct symbols symbols;
	struct ranges functions;
};

struct source_names {
	VEC(struct source_name) all;
};

/* Appends the place's names, which live as long as its module. Returns naming.function_start. */
uint64_t names_find(const struct code_place *place, struct source_names *found);
void names_free(struct names *names);
