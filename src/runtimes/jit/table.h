/* The generated functions of one process, as its perf map and jitdump files list them. */
#pragma once

#include "base/intern.h"

#define JIT_DUMP_HEADER_BYTES 40

/* A zeroed table is empty. */
struct jit_table {
	struct intern names;
	VEC(struct jit_function {
		uint64_t start;
		uint64_t time_ns; /* 0 where the file does not say */
		uint32_t bytes;
		uint32_t name;
	}) functions;
	/* For each page of code, a list of the functions in it, newest first. */
	struct intern pages;
	VEC(uint32_t) newest_links;
	VEC(struct jit_link {
		uint32_t function;
		uint32_t older;
	}) links;
	bool full; /* it takes and finds nothing any more */
};

/*
 * Each parser takes the next bytes of its file and returns how far the file has been dealt with,
 * which stops short of an unfinished entry and may lie past the bytes. Damaged entries are skipped.
 */
size_t jit_table_parse_map(struct jit_table *table, const char *text, size_t bytes);
/* The bytes start at a record. Returns SIZE_MAX if nothing after them can be trusted. */
size_t jit_table_parse_dump(struct jit_table *table, const void *data, size_t bytes, bool timed);
/* Returns where the records start, or 0 unless this is a jitdump header. */
size_t jit_table_parse_dump_header(const void *data, size_t bytes, bool *timed);

/* One more than the number of the last function to be put at the address by then, or 0. */
uint32_t jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time_ns);
/* For a result of jit_table_find. It holds until the table grows. */
const char *jit_table_name(const struct jit_table *table, uint32_t found);
/* About how much memory it takes. */
uint64_t jit_table_bytes(const struct jit_table *table);
/* A new table, without the functions that one other had wholly replaced by that time. */
struct jit_table jit_table_survivors(const struct jit_table *table, uint64_t time_ns);
/* Makes it full. What it has found keeps its name. */
void jit_table_give_up(struct jit_table *table);
void jit_table_free(struct jit_table *table);
