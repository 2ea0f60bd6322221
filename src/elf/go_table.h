/* Go's own table of functions, .gopclntab, which stripping leaves in place. */
#pragma once

#include "elf/image.h"
#include "elf/source_name.h"

struct go_table;

/* NULL unless the file holds Go code. One thread uses a table. */
struct go_table *go_table_load(const struct image *image, int fd);
/* Whether the file has the section for one, which is much quicker to tell. */
bool go_table_is_present(const struct image *image, int fd);
void go_table_free(struct go_table *table);
/* The memory that it takes; 0 for NULL. */
uint64_t go_table_bytes(const struct go_table *table);
/* Also reads, once, what go_table_name needs for inlined functions. That takes Go 1.18 or later. */
void go_table_load_inlined(struct go_table *table, const struct image *image, int fd);
bool go_table_has_inlined(const struct go_table *table);
/* Appends the function, then those inlined into it. The strings live as long as the table. */
bool go_table_name(const struct go_table *table, uint64_t address, struct source_names *found);
/* Finds a function's code by its name, in a pass over them all. */
bool go_table_find(const struct go_table *table, const char *name, uint64_t *start,
		   uint64_t *bytes);

/* The state of a function's frame at one of its instructions. */
struct go_frame {
	const char *function;
	uint64_t offset;    /* of the instruction in the function */
	int32_t used_bytes; /* how far the stack pointer has moved down since the entry */
	bool moves_stack;   /* it also sets the stack pointer in ways that the table cannot tell */
};

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);
/* The start of a function that is written in assembly, and not of its wrapper; or 0. */
uint64_t go_table_find_assembly(const struct go_table *table, const char *name);
