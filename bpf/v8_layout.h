/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF and user space both know about V8's frames and objects. */
#pragma once

#include "bpf/managed.h"

/* A pointer to an object is its address plus this. */
#define V8_TAG 1
#define V8_MAP_TYPE 12
#define V8_FIRST_NONSTRING_TYPE 128
/* A string's instance type is made of these bits. Form 0 holds its own characters. */
#define V8_STRING_FORM 0x7
#define V8_STRING_ONE_BYTE 0x8
#define V8_STRING_UNCACHED 0x10
#define V8_STRING_LENGTH 12
/* A string's characters, or else the string that it is made from. */
#define V8_STRING_FIRST 16
/* In a ScopeInfo, from the function's own name. */
#define V8_INFERRED_NAME 16
/* From this many, a ScopeInfo has one table in place of its variables' names. */
#define V8_MAX_LISTED_LOCALS 75
/* The types of constructors lie within this of that of plain functions, on either side. */
#define V8_FUNCTION_TYPES 16
#define V8_MAX_ARGUMENTS 0xffff

static inline int v8_is_object(__u64 word)
{
	return (word & 0xffff000000000007ULL) == V8_TAG && word > 0xffff;
}

static inline __u32 v8_small(__u64 word)
{
	return word >> 32;
}

/* The collector leaves an object's new address, without a tag, in place of its map. */
static inline __u64 v8_moved_to(__u64 object, __u64 first_word)
{
	return v8_is_object(first_word + V8_TAG) ? first_word + V8_TAG : object;
}

/* From the three words below a frame pointer. A stub has a small integer for its context. */
static inline int v8_is_frame(__u64 context, __u64 closure, __u64 argument_count)
{
	return v8_is_object(context) && v8_is_object(closure) && argument_count <= V8_MAX_ARGUMENTS;
}

static inline int v8_is_closure(const struct v8_description *v8, __u32 type)
{
	return type - v8->type_function + V8_FUNCTION_TYPES <= 2 * V8_FUNCTION_TYPES;
}

/* The function's name follows the names and the details of the variables that closures share. */
static inline __u64 v8_scope_name_at(const struct v8_description *v8, __u64 local_count_word)
{
	__u64 locals = v8_small(local_count_word);

	return v8->scope_locals + 8 * (locals + (locals < V8_MAX_LISTED_LOCALS ? locals : 1));
}

static inline __u32 v8_check(__u64 name, __u32 function_id, __u64 script_id)
{
	return (__u32)managed_mix(managed_mix(managed_mix(0, name), function_id), script_id);
}
