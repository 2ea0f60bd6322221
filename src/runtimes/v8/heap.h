/* Reads V8's objects, given their tagged pointers. Any of them may have moved or died. */
#pragma once

#include "bpf/v8_layout.h"
#include "runtimes/v8/layout.h"

#define V8_NO_TYPE UINT32_MAX
/* Arrays of words and of bytes have a map and a length before their items. */
#define V8_ARRAY_ITEMS 16

struct v8_heap {
	struct runtime_host *host;
	const struct v8_layout *layout;
	struct v8_description shape;
	const struct managed_frame *frame; /* whose copies are read first, or NULL */
};

bool v8_read(const struct v8_heap *heap, uint64_t object, uint64_t offset, void *to, size_t bytes);
/* 0 if it cannot be read. */
uint64_t v8_word(const struct v8_heap *heap, uint64_t object, uint64_t offset);
uint32_t v8_type(const struct v8_heap *heap, uint64_t object);
/* As UTF-8, for the caller to free. NULL unless it is a string of a name's length. */
char *v8_string(const struct v8_heap *heap, uint64_t object);
/* The SharedFunctionInfo of a closure, or 0. */
uint64_t v8_shared_of(const struct v8_heap *heap, uint64_t closure);
/* What BPF would give as the check of a SharedFunctionInfo. */
uint32_t v8_check_of(const struct v8_heap *heap, uint64_t shared);

static inline bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_constant type)
{
	return v8_type(heap, object) == heap->layout->at[type];
}
