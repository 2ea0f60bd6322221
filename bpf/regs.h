/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A thread's user registers, indexed by their DWARF numbers. */
#pragma once

#ifdef __bpf__
#include "vmlinux/uapi.h"
#else
#include <linux/types.h>
#endif

#if defined(OFFCPU_x86_64) || defined(__x86_64__)
#define OFFCPU_X86 1
/* ax dx cx bx si di bp sp r8-r15 ip */
enum {
	USER_REG_ARG3 = 1, /* of a system call */
	USER_REG_ARG2 = 4,
	USER_REG_FP = 6,
	USER_REG_SP = 7,
	USER_REG_PC = 16,
	USER_REG_COUNT
};
#elif defined(OFFCPU_aarch64) || defined(__aarch64__)
#define OFFCPU_ARM64 1
/* x0-x30 sp pc */
enum {
	USER_REG_ARG2 = 1,
	USER_REG_ARG3 = 2,
	USER_REG_FP = 29,
	USER_REG_LR = 30,
	USER_REG_SP = 31,
	USER_REG_PC = 32,
	USER_REG_COUNT
};
#else
#error "offcpu runs on x86-64 and arm64"
#endif

#define USER_REGS_ALL ((1ULL << USER_REG_COUNT) - 1)

enum user_abi {
	USER_ABI_NONE, /* a kernel thread, or one whose address space is already gone */
	USER_ABI_32,
	USER_ABI_64,
};

struct user_regs {
	__u64 abi;   /* enum user_abi */
	__u64 known; /* a bit for each register that holds its real value */
	__u64 value[USER_REG_COUNT];
};

_Static_assert(sizeof(struct user_regs) == 16 + 8 * USER_REG_COUNT, "no padding");
