/* Names SharedFunctionInfos, and numbers the chains of functions that frames stand for. */
#pragma once

#include "runtimes/v8/heap.h"

/* In place of a function's number. */
#define V8_UNREADABLE INTERN_NONE
#define V8_BUILT_IN (INTERN_NONE - 1) /* it has no script, so its native name serves */

/* A zeroed table is empty. */
struct v8_functions {
	struct intern names;  /* each function's, then a NUL and its file */
	struct intern chains; /* of functions' numbers, the outermost first */
	/* A cache. */
	struct intern objects;
	VEC(uint32_t) object_functions;
	bool is_full; /* so no more are added */
};

void v8_functions_free(struct v8_functions *functions);
void v8_functions_drop_cache(struct v8_functions *functions);
uint32_t v8_functions_find(struct v8_functions *functions, const struct v8_heap *heap,
			   uint64_t shared, uint32_t check);
/* INTERN_NONE if the table is full. */
uint32_t v8_functions_chain(struct v8_functions *functions, const uint32_t *numbers, size_t count);
void v8_functions_name(const struct v8_functions *functions, uint64_t chain,
		       struct source_names *names);
