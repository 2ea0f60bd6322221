/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How BPF and user space agree on the path of a cgroup, which may be removed and made anew. */
#pragma once

#include "bpf/records.h"

/* The selected cgroup is level 0, and its parent level 1. */
#define CGROUP_LEVELS 16

/* One directory's name, padded with zeros. */
union cgroup_name {
	char text[256];
	__u64 words[32];
};

static inline __attribute__((always_inline)) __u64 cgroup_name_hash(const union cgroup_name *name)
{
	__u64 hash = 1;

	for (unsigned int i = 0; i < sizeof(*name) / sizeof(*name->words); i++) {
		hash = (hash ^ name->words[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}
