/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of the kernel's stable interface that the BPF programs and libbpf's headers use. */
#pragma once

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

typedef _Bool bool;
enum {
	false,
	true
};

enum bpf_map_type {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_QUEUE = 22,
};

#define ENOSPC 28

#define BPF_NOEXIST 1
#define BPF_EXIST 2
#define BPF_F_MMAPABLE 0x400
#define BPF_F_CURRENT_CPU 0xffffffffULL

/* How struct pt_regs begins. ptrace fixes this order, so it needs no relocation. */
struct saved_regs {
#ifdef OFFCPU_x86_64
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp;
#else
	__u64 x[31], sp, pc, pstate;
#endif
};
