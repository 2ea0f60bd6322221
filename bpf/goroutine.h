/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The stack of the goroutine that a thread has left for its own, to run C code or Go's runtime.
 * BPF and user space find it in the same way.
 */
#pragma once

#include "bpf/managed.h"

/* The start of runtime.g, which is the same in every version. */
struct go_g {
	__u64 stack_low, stack_high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp, saved_pc;
};

/* Takes the place of the frames in a managed_stack of the kind MANAGED_GO. */
struct goroutine_copy {
	__u64 pc, sp;
	__u64 thread_sp; /* where the thread's own stack stood when it was entered */
	__u64 bytes;
	__u8 stack[]; /* from `sp` upwards */
};

#define GOROUTINE_MAX_BYTES \
	(MANAGED_MAX_FRAMES * sizeof(struct managed_frame) - sizeof(struct goroutine_copy))

typedef bool goroutine_reader(const void *context, __u64 address, void *to, __u64 bytes);

/*
 * Gives the count for the managed_stack, or 0 if the thread has not left a goroutine. `g_register`
 * counts only if the thread has no g in its TLS.
 */
static inline __attribute__((always_inline)) __u32
goroutine_read(const struct go_description *go, __u64 thread_pointer, __u64 g_register,
	       goroutine_reader *read, const void *context, struct goroutine_copy *copy)
{
	/* The stack's room is free until the last read, and BPF's own stack is scarce. */
	struct go_g *g = (struct go_g *)copy->stack;
	__u64 *word = &copy->bytes;
	__u64 current, bytes;

	if (!read(context, thread_pointer + go->tls_g, word, 8))
		*word = 0;
	current = *word ?: g_register;
	/* runtime.m starts with g0, which stands for the thread's own stack. */
	if (!read(context, current, g, sizeof(*g)) || !read(context, g->m, word, 8) ||
	    *word != current)
		return 0;
	copy->thread_sp = g->saved_sp;
	if (!read(context, g->m + go->m_curg, word, 8) || !*word ||
	    !read(context, *word, g, sizeof(*g)) || g->saved_sp < g->stack_low ||
	    g->saved_sp >= g->stack_high)
		return 0;
	copy->pc = g->saved_pc;
	copy->sp = g->saved_sp;
	bytes = g->stack_high - g->saved_sp;
	/* The verifier must see the bound on the very register that the read is given. */
	__asm__ volatile("" : "+r"(bytes));
	if (bytes > GOROUTINE_MAX_BYTES)
		bytes = GOROUTINE_MAX_BYTES;
	copy->bytes = bytes;
	if (!read(context, copy->sp, copy->stack, bytes))
		return 0;
	return (sizeof(*copy) + bytes + sizeof(struct managed_frame) - 1) /
	       sizeof(struct managed_frame);
}

/* Go code on arm64 keeps g in x28, and also in TLS only if the program has C code. */
static inline __u64 goroutine_register(const struct user_regs *regs)
{
#ifdef OFFCPU_ARM64
	return regs->known >> 28 & 1 ? regs->value[28] : 0;
#else
	(void)regs;
	return 0;
#endif
}
