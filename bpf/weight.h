/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a kept wait stands for. Both sides use this, so kept and dropped waits weigh the same. */
#pragma once

#include "bpf/records.h"

#define THRESHOLD_MAX_NS (60 * 1000000000ULL)

struct wait_weight {
	__u64 blocked_ns;
	__u64 runnable_ns;
};

/*
 * A wait of length d under the threshold T is kept when a point drawn from [0, T) falls inside it.
 * Its runnable part is scaled by T/d. Its blocked part weighs T when the point fell there, and
 * nothing otherwise: the same on average, and those are the waits whose waker's stack was taken.
 */
static inline struct wait_weight wait_weigh(__u64 blocked_ns, __u64 runnable_ns, __u64 threshold_ns,
					    int drawn_blocked)
{
	struct wait_weight weight = { blocked_ns, runnable_ns };
	__u64 length_ns = blocked_ns + runnable_ns;

	if (length_ns && length_ns < threshold_ns) {
		weight.blocked_ns = drawn_blocked ? threshold_ns : 0;
		weight.runnable_ns = (((runnable_ns << 24) / length_ns) * threshold_ns) >> 24;
	}
	return weight;
}
