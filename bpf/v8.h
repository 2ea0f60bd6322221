/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the functions of the current thread's JavaScript frames, before their closures move.
 *
 * The C library leaves no frame pointer to follow, so the stack is searched for what looks like a
 * frame. That finds remains of old frames too: user space takes only those that it walks through.
 */
#pragma once

#include "bpf/v8_layout.h"
#include "bpf/walk.h"

#define V8_BLOCK_BYTES 256
#define V8_BLOCKS_PER_PAGE (PAGE_BYTES / V8_BLOCK_BYTES)
#define V8_MAX_FRAME_BYTES (1 << 20)
#define V8_MAX_COPIED_UNITS 256
/* All the pieces of a function together are smaller than this many of the largest. */
#define V8_PIECES 2

static __always_inline __u64 v8_field(__u64 object, __u64 offset)
{
	return user_word(object - V8_TAG + offset);
}

/* 0, a kind of string, if it cannot be read. */
static __always_inline __u16 v8_type_of(__u64 object)
{
	return v8_field(v8_field(object, 0), V8_MAP_TYPE);
}

static __always_inline __u64 v8_follow(__u64 object)
{
	return v8_moved_to(object, v8_field(object, 0));
}

/* Copies the start of an object, and its type. */
static __always_inline bool v8_copy_object(struct managed_walk *walk, __u64 object, __u64 bytes)
{
	return v8_is_object(object) &&
	       walk_copy_piece(walk, v8_field(object, 0) - V8_TAG + V8_MAP_TYPE, sizeof(__u16)) &&
	       walk_copy_piece(walk, object - V8_TAG, bytes);
}

/* Returns the string that this one is made from, or 0. */
__noinline __u64 v8_copy_string(struct managed_walk *walk, __u64 string)
{
	__u16 type = v8_type_of(string);

	if (type >= V8_FIRST_NONSTRING_TYPE || type & V8_STRING_FORM) {
		v8_copy_object(walk, string, V8_STRING_FIRST + 16);
		return type < V8_FIRST_NONSTRING_TYPE ? v8_field(string, V8_STRING_FIRST) : 0;
	}

	__u64 units = (__u32)v8_field(string, V8_STRING_LENGTH);

	if (units > V8_MAX_COPIED_UNITS)
		units = V8_MAX_COPIED_UNITS;
	v8_copy_object(walk, string,
		       V8_STRING_FIRST + (type & V8_STRING_ONE_BYTE ? units : 2 * units));
	return 0;
}

static __always_inline void v8_copy_name(struct managed_walk *walk, __u64 string)
{
	v8_copy_string(walk, v8_copy_string(walk, string));
}

static __always_inline void v8_copy_function(struct managed_walk *walk, __u64 shared)
{
	const struct v8_description *v8 = &walk->description.v8;
	__u64 script = v8_field(shared, v8->shared_script);

	v8_copy_object(walk, shared, v8->shared_id + sizeof(__u32));
	v8_copy_object(walk, script, v8->script_id + sizeof(__u64));
	v8_copy_name(walk, v8_field(script, v8->script_name));

	__u64 name = v8_field(shared, v8->shared_name);

	if (v8_type_of(name) == v8->type_scope) {
		__u64 at =
			name - V8_TAG + v8_scope_name_at(v8, v8_field(name, v8->scope_local_count));

		v8_copy_object(walk, name, v8->scope_locals);
		walk_copy_piece(walk, at, V8_INFERRED_NAME + sizeof(__u64));
		v8_copy_name(walk, user_word(at + V8_INFERRED_NAME));
		name = user_word(at);
	}
	v8_copy_name(walk, name);
}

__noinline int v8_add_frame(struct managed_walk *walk, __u64 fp, __u64 closure)
{
	if (!walk || user_word(fp) - fp > V8_MAX_FRAME_BYTES)
		return 0;
	closure = v8_follow(closure);

	const struct v8_description *v8 = &walk->description.v8;
	__u64 shared = v8_follow(v8_field(closure, v8->function_shared));

	if (!v8_is_closure(v8, v8_type_of(closure)) || v8_type_of(shared) != v8->type_shared)
		return 0;

	struct managed_frame *frame = walk_add_frame(walk);

	if (!frame)
		return 0;
	frame->function = shared;
	frame->anchor = fp;
	frame->check = v8_check(v8_field(shared, v8->shared_name), v8_field(shared, v8->shared_id),
				v8_field(v8_field(shared, v8->shared_script), v8->script_id));
	if (walk_meets_function(walk, frame, V8_PIECES))
		v8_copy_function(walk, shared);
	return 0;
}

/* A frame's slots can span two blocks, so `frame` and `anchor` keep the last two words. */
__noinline int v8_search_block(struct managed_walk *walk, __u64 block)
{
	if (!walk || bpf_probe_read_user(walk->words, V8_BLOCK_BYTES, (void *)block))
		return 0;

	__u64 argument_count = walk->frame, closure = walk->anchor;

	for (__u64 i = 0; i < V8_BLOCK_BYTES / 8; i++) {
		__u64 context = walk->words[i];

		if (v8_is_frame(context, closure, argument_count))
			v8_add_frame(walk, block + 8 * i + 8, closure);
		argument_count = closure;
		closure = context;
	}
	walk->frame = argument_count;
	walk->anchor = closure;
	return 0;
}

/* Two short loops in global functions take the verifier far less time than one long one. */
__noinline int v8_search_blocks(struct managed_walk *walk, __u64 block, __u64 end)
{
	for (int i = 0; i < V8_BLOCKS_PER_PAGE && block < end; i++, block += V8_BLOCK_BYTES)
		v8_search_block(walk, block);
	return 0;
}

/* Inlined, since old kernels allow only eight calls in a chain. */
static __always_inline void v8_walk(struct managed_walk *walk)
{
	__u64 sp = walk->regs.value[USER_REG_SP], start = sp & -V8_BLOCK_BYTES;
	__u64 end = sp + user_stack_room(bpf_get_current_task_btf(), sp, USER_STACK_MAX_BYTES);

	walk->frame = walk->anchor = 0;
	for (__u64 page = 0; page <= USER_STACK_MAX_BYTES / PAGE_BYTES; page++)
		v8_search_blocks(walk, start + page * PAGE_BYTES, end);
}
