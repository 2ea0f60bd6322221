/* Where V8 keeps things, from the v8dbg_ constants that it exports for debuggers. */
#pragma once

#include "runtimes/runtime.h"

#define V8_OLDEST_MAJOR 10
#define V8_NEWEST_MAJOR 14

enum v8_constant {
	/* Instance types. */
	V8_TYPE_FUNCTION,
	V8_TYPE_SHARED,
	V8_TYPE_SCOPE,
	V8_TYPE_SCRIPT,
	V8_TYPE_CODE,
	/* Offsets in bytes. */
	V8_FUNCTION_SHARED,
	V8_SHARED_NAME,
	V8_SHARED_SCRIPT,
	V8_SHARED_FLAGS,
	V8_SCRIPT_NAME,
	V8_SCRIPT_LINE_ENDS,
	V8_CODE_DEOPTIMIZATION,
	/* Indexes of words, in a ScopeInfo and in DeoptimizationData. */
	V8_SCOPE_LOCAL_COUNT,
	V8_SCOPE_LOCALS,
	V8_DEOPTIMIZATION_LITERALS,
	V8_DEOPTIMIZATION_INLININGS,
	V8_CONSTANT_COUNT,
};

struct v8_layout {
	unsigned int major, minor;
	uint16_t at[V8_CONSTANT_COUNT];
};

enum v8_finding {
	V8_ABSENT,
	V8_UNKNOWN,
	V8_KNOWN,
};

enum v8_finding v8_layout_load(struct v8_layout *layout, const struct loaded_file *loaded);
struct v8_description v8_layout_describe(const struct v8_layout *layout);
