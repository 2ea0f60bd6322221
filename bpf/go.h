/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies the stack of the goroutine that the current thread has left. */
#pragma once

#include "bpf/goroutine.h"
#include "bpf/walk.h"

static __always_inline bool go_read(const void *context, __u64 address, void *to, __u64 bytes)
{
	return !bpf_probe_read_user(to, bytes, (void *)address);
}

__noinline int go_walk(struct managed_walk *walk)
{
	if (walk)
		walk->stack.count = goroutine_read(&walk->description.go, walk->thread_pointer,
						   goroutine_register(&walk->regs), go_read, NULL,
						   (struct goroutine_copy *)walk->frames);
	return 0;
}
