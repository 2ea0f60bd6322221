/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the current thread's CPython frames. */
#pragma once

#include "bpf/walk.h"

/*
 * CPython keeps each thread's state under a pthread key or in a thread-local variable. Both lie
 * near the thread pointer, except that musl has its keys' values behind a pointer there.
 */
#define SEARCH_BLOCK_BYTES 256
#define SEARCH_BLOCKS 12
#ifdef OFFCPU_X86
#define SEARCH_FIRST_BLOCK 1536
#define SEARCH_STEP (-SEARCH_BLOCK_BYTES)
#define MUSL_KEYS 128
#define PTHREAD_BELOW_BYTES 0
#else
#define SEARCH_FIRST_BLOCK (-2048)
#define SEARCH_STEP SEARCH_BLOCK_BYTES
#define MUSL_KEYS (-88)
#define PTHREAD_BELOW_BYTES 4095
#endif
/* A thread that has had no state this many times is probably native, and is searched less often. */
#define EAGER_SEARCHES 64
#define SEARCH_PAUSE_NS 10000000

#define STATE_INTERPRETER 16
#define CODE_TAG_BITS 3ULL
/* From an object's length to its data: in bytes, and in the shortest and the longest str. */
#define BYTES_HEAD 16
#define SHORT_STRING_HEAD 24
#define LONG_STRING_HEAD 56
/* Their product allows for a frame without code beside each one that has some. */
#define PYTHON_ROUNDS 32
#define PYTHON_STEPS (2 * MANAGED_MAX_FRAMES / PYTHON_ROUNDS)

static __always_inline bool is_object_address(__u64 word)
{
	return word % 8 == 0 && word - 0x10000 < 1ULL << 56;
}

/* A thread's state is known by its thread_id, which is pthread_self(). */
__noinline int python_is_own_state(struct managed_walk *walk, __u64 state)
{
	if (!walk || !is_object_address(state))
		return false;

	__u64 id_at = state + walk->description.python.state_thread_id;

	/* The C library's own record of the thread points to itself too. */
	return id_at - walk->thread_pointer + 2048 > 4096 &&
	       walk->thread_pointer - user_word(id_at) <= PTHREAD_BELOW_BYTES &&
	       is_object_address(user_word(state + STATE_INTERPRETER));
}

/* Notes where the block points to the thread's state, and returns whether it does. */
__noinline int python_search_block(struct managed_walk *walk, __u64 block)
{
	if (!walk || bpf_probe_read_user(walk->words, SEARCH_BLOCK_BYTES, (void *)block))
		return false;
	for (__u64 i = 0; i < SEARCH_BLOCK_BYTES / 8; i++) {
		if (python_is_own_state(walk, walk->words[i])) {
			walk->memo.address = block + 8 * i;
			return true;
		}
	}
	return false;
}

__noinline int python_search(struct managed_walk *walk)
{
	if (!walk || (walk->memo.searches >= EAGER_SEARCHES &&
		      walk->now_ns - walk->memo.searched_ns < SEARCH_PAUSE_NS))
		return false;
	walk->memo.searches++;
	walk->memo.searched_ns = walk->now_ns;

	/* Aligned blocks never span two pages, of which one might be missing. */
	__u64 block = (walk->thread_pointer + SEARCH_FIRST_BLOCK) & -SEARCH_BLOCK_BYTES;

	for (int i = 0; i < SEARCH_BLOCKS; i++, block += SEARCH_STEP)
		if (python_search_block(walk, block))
			return true;
	return python_search_block(walk, user_word(walk->thread_pointer + MUSL_KEYS));
}

/* Copies enough for the widest characters, or else up to the page where the narrowest end. */
static __always_inline void python_copy_string(struct managed_walk *walk, __u64 string)
{
	__u64 length_at = walk->description.python.object_length;
	__u64 length = user_word(string + length_at);
	__u64 last = string + length_at + SHORT_STRING_HEAD + length;

	if (!walk_copy_piece(walk, string, length_at + LONG_STRING_HEAD + 4 * (length + 1)))
		walk_copy_piece(walk, string, (last | (PAGE_BYTES - 1)) + 1 - string);
}

__noinline __u64 python_digest_string(struct managed_walk *walk, __u64 string)
{
	if (!walk)
		return 0;

	const struct python_description *python = &walk->description.python;
	struct python_text *text = (void *)walk->words;

	*text = (struct python_text){ 0 };
	bpf_probe_read_user(text, offsetof(struct python_text, tail),
			    (void *)(string + python->object_length));

	__u64 bytes = text->length, end = string + python->string_ascii + bytes;

	if (bytes > PYTHON_TAIL_BYTES)
		bytes = PYTHON_TAIL_BYTES;
	barrier_var(bytes);
	if (bytes <= PYTHON_TAIL_BYTES)
		bpf_probe_read_user(text->tail, bytes, (void *)(end - bytes));
	return python_digest(text);
}

/* Adds the frame at walk->frame, and returns whether it could. */
__noinline int python_add_frame(struct managed_walk *walk)
{
	if (!walk)
		return false;

	const struct python_description *python = &walk->description.python;
	__u64 code = user_word(walk->frame + python->frame_code) & ~CODE_TAG_BITS;
	struct managed_frame *frame = code ? walk_add_frame(walk) : NULL;

	if (!frame)
		return false;
	frame->function = code;
	frame->position = user_word(walk->frame + python->frame_instruction);
	if (python->frame_entry == MANAGED_ABSENT) {
		frame->position = (__s32)frame->position;
		frame->flags = MANAGED_ENTRY;
	}

	__u64 name = user_word(code + python->code_name);
	__u64 file = user_word(code + python->code_file);
	__u64 lines = user_word(code + python->code_line_table);

	frame->check =
		python_check(python_digest_string(walk, name), python_digest_string(walk, file),
			     lines, user_word(lines + python->object_length),
			     user_word(code + python->code_first_line));
	if (!walk_meets_function(walk, frame, 4))
		return true;
	/* Of the members that are needed, the line table is the last. */
	walk_copy_piece(walk, code, python->code_line_table + 8);
	python_copy_string(walk, name);
	python_copy_string(walk, file);
	walk_copy_piece(walk, lines,
			python->object_length + BYTES_HEAD +
				user_word(lines + python->object_length));
	return true;
}

/* Moves on by one frame. Returns whether there is further to go. */
__noinline int python_step(struct managed_walk *walk)
{
	if (!walk || !walk->frame)
		return false;

	const struct python_description *python = &walk->description.python;
	__u8 entry = 0;

	if (python->frame_entry != MANAGED_ABSENT)
		entry = user_word(walk->frame + python->frame_entry);

	bool has_code = !python->entry_owner || entry < python->entry_owner;

	if (has_code && !python_add_frame(walk))
		return false;

	struct managed_frame *last = walk_last_frame(walk);

	if (last && !last->flags && !has_code) {
		last->flags = MANAGED_ENTRY;
		last->anchor = walk->frame;
	} else if (last && entry && !python->entry_owner) {
		last->flags = MANAGED_ENTRY;
		last->anchor = walk->anchor;
		walk->anchor = user_word(walk->anchor + python->cframe_previous);
	}

	if (bpf_probe_read_user(&walk->words[0], 8, (void *)(walk->frame + python->frame_previous)))
		return false;
	walk->frame = walk->words[0];
	return true;
}

/* Two short loops in global functions take the verifier far less time than one long one. */
__noinline int python_steps(struct managed_walk *walk)
{
	for (int i = 0; i < PYTHON_STEPS; i++)
		if (!python_step(walk))
			return false;
	return true;
}

__noinline int python_walk(struct managed_walk *walk)
{
	if (!walk)
		return 0;

	const struct python_description *python = &walk->description.python;

	if ((!walk->memo.address || !python_is_own_state(walk, user_word(walk->memo.address))) &&
	    !python_search(walk))
		return 0;
	walk->frame = walk->anchor = user_word(user_word(walk->memo.address) + python->state_frame);
	if (python->cframe_frame != MANAGED_ABSENT)
		walk->frame = user_word(walk->anchor + python->cframe_frame);
	for (int i = 0; i < PYTHON_ROUNDS && python_steps(walk); i++)
		;
	if (walk->frame)
		walk->stack.flags = MANAGED_TRUNCATED;
	return 0;
}
