/* Turns frames into numbered places, each a function, a file and a line, which outlive the code. */
#pragma once

#include "runtimes/python/memory.h"

/* A place without a name: the code was gone before it could be read. */
#define PYTHON_UNKNOWN_PLACE 1

/* A zeroed table is empty. */
struct python_code {
	struct intern texts;
	struct intern places;
	uint64_t charged_bytes;
	bool is_full; /* the budget has refused it more memory */

	/* What has been read of code objects. It is dropped when it grows large. */
	struct intern objects; /* each is an address and a check */
	VEC(struct python_object {
		uint32_t function; /* a text, or INTERN_NONE if tracebacks leave it out */
		uint32_t file;
		uint32_t first_line;
		uint32_t lines;
		uint64_t bytecode_bytes;
	}) details;
	struct intern line_tables;
	struct intern positions; /* each is an object's number and a frame's position */
	VEC(uint32_t) position_places;
};

void python_code_free(struct python_code *code);
/* The check that a frame of this code object would have now. */
uint32_t python_code_check(const struct python_memory *memory, uint64_t object);
/* The frame's place, or 0 for a frame that Python itself does not show. */
uint32_t python_code_place(struct python_code *code, const struct python_memory *process,
			   const struct managed_frame *frame);
/* The texts hold until the next place is made. */
void python_code_name(const struct python_code *code, uint64_t number, struct source_names *names);
