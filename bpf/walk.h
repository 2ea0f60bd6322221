/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the walkers of all runtimes share: their state, and the copying of functions' names. */
#pragma once

#include "bpf/kernel.h"

/* A managed_stack ends in an array of no size, for which `frames` below is the room. */
#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"

#define PIECES_BYTES (32 * 1024)
#define COPIED_BITS 15

struct managed_walk {
	struct managed_description description;
	struct user_regs regs;
	__u64 thread_pointer;
	__u64 process; /* differs after a fork or an exec */
	__u64 now_ns;
	struct walker_memo memo; /* the thread's */
	/* The walker's own. */
	__u64 frame;
	__u64 anchor;
	__u64 words[32];

	struct managed_stack stack;
	struct managed_frame frames[MANAGED_MAX_FRAMES];
	/* The record is written straight from here, with what follows it. */
	struct pieces_record pieces;
	__u8 piece_data[PIECES_BYTES + sizeof(struct managed_piece) + MANAGED_PIECE_MAX_BYTES];
};

/* Hashes of the functions that have been copied. One that is pushed out is copied again. */
static __u64 copied_functions[1 << COPIED_BITS];

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* The frame that was added last, or NULL. */
static __always_inline struct managed_frame *walk_last_frame(struct managed_walk *walk)
{
	__u64 count = walk->stack.count;

	/* Clang may work out the address before it tests, so the remainder is what bounds it. */
	return count ? &walk->frames[(count - 1) % MANAGED_MAX_FRAMES] : NULL;
}

/* Adds a zeroed frame. NULL if the stack is full. */
static __always_inline struct managed_frame *walk_add_frame(struct managed_walk *walk)
{
	__u64 index = walk->stack.count;

	barrier_var(index);
	if (index >= MANAGED_MAX_FRAMES)
		return NULL;
	walk->stack.count = index + 1;
	walk->frames[index] = (struct managed_frame){ 0 };
	return &walk->frames[index];
}

/* Whether to copy the frame's function now: it is new, and this many pieces are sure to fit. */
static __always_inline bool walk_meets_function(struct managed_walk *walk,
						const struct managed_frame *frame, __u32 pieces)
{
	__u64 hash = managed_mix(managed_mix(walk->process, frame->function), frame->check);
	__u64 *copied = &copied_functions[hash >> (64 - COPIED_BITS)];
	__u64 others = (pieces - 1) * (sizeof(struct managed_piece) + MANAGED_PIECE_MAX_BYTES);

	if (*copied == hash || walk->pieces.bytes + others > PIECES_BYTES)
		return false;
	*copied = hash;
	return true;
}

/* Copies memory that names the last frame's function. Returns whether it could. */
__noinline int walk_copy_piece(struct managed_walk *walk, __u64 address, __u64 bytes)
{
	if (!walk)
		return false;

	struct managed_frame *frame = walk_last_frame(walk);
	__u64 at = walk->pieces.bytes;

	if (bytes > MANAGED_PIECE_MAX_BYTES)
		bytes = MANAGED_PIECE_MAX_BYTES;
	barrier_var(at);
	barrier_var(bytes);
	if (!frame || at > PIECES_BYTES || bytes > MANAGED_PIECE_MAX_BYTES)
		return false;

	struct managed_piece *piece = (void *)(walk->piece_data + at);

	*piece = (struct managed_piece){ frame->function, address, frame->check, bytes };
	if (bpf_probe_read_user(piece + 1, bytes, (void *)address))
		return false;
	walk->pieces.bytes = at + sizeof(*piece) + ((bytes + 7) & ~7ULL);
	return true;
}
