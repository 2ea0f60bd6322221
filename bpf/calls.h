/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The system call that a blocked task is in, and what its arguments mean. */
#pragma once

#include "bpf/kernel.h"

#define ENOSYS 38
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define CALL_ARGUMENTS 5

enum call_kind {
	ON_NOTHING,
	ON_DESCRIPTOR, /* in the first argument, as for the next three */
	ON_WRITING,
	ON_FLOCK,
	ON_FCNTL,
	ON_SENDFILE,
	ON_EPOLL,
	ON_POLL,
	ON_FUTEX,
	ON_WAIT4,
	ON_WAITID,
	ON_RESTART, /* the rest of a call that a stop or the freezer broke off */
};

/* Where a call's time limit is. The low bits give the argument. */
#define NO_LIMIT 0
#define LIMIT_POINTER 0x10
#define LIMIT_MILLISECONDS 0x20
#define LIMIT_ALWAYS 0x40
#define LIMIT_ARGUMENT 0x7

#ifdef OFFCPU_X86
#define NR(x86_64, arm64) x86_64
#else
#define NR(x86_64, arm64) arm64
#endif

static const struct call_meaning {
	__u8 kind;
	__u8 limit;
} call_meanings[] = {
	[NR(0, 63)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* read */
	[NR(17, 67)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* pread64 */
	[NR(19, 65)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* readv */
	[NR(295, 69)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* preadv */
	[NR(327, 286)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* preadv2 */
	[NR(45, 207)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* recvfrom */
	[NR(47, 212)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* recvmsg */
	[NR(299, 243)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* recvmmsg */
	[NR(42, 203)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* connect */
	[NR(43, 202)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* accept */
	[NR(288, 242)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* accept4 */
	[NR(5, 80)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* fstat */
	[NR(8, 62)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* lseek */
	[NR(16, 29)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* ioctl */
	[NR(74, 82)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* fsync */
	[NR(75, 83)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* fdatasync */
	[NR(277, 84)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* sync_file_range */
	[NR(77, 46)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* ftruncate */
	[NR(285, 47)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* fallocate */
	[NR(187, 213)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* readahead */
	[NR(221, 223)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* fadvise64 */
	[NR(217, 61)] = { ON_DESCRIPTOR, NO_LIMIT },	       /* getdents64 */
	[426] = { ON_DESCRIPTOR, NO_LIMIT },		       /* io_uring_enter */
	[NR(243, 183)] = { ON_DESCRIPTOR, LIMIT_POINTER | 4 }, /* mq_timedreceive */
	[NR(242, 182)] = { ON_WRITING, LIMIT_POINTER | 4 },    /* mq_timedsend */
	[NR(1, 64)] = { ON_WRITING, NO_LIMIT },		       /* write */
	[NR(18, 68)] = { ON_WRITING, NO_LIMIT },	       /* pwrite64 */
	[NR(20, 66)] = { ON_WRITING, NO_LIMIT },	       /* writev */
	[NR(296, 70)] = { ON_WRITING, NO_LIMIT },	       /* pwritev */
	[NR(328, 287)] = { ON_WRITING, NO_LIMIT },	       /* pwritev2 */
	[NR(44, 206)] = { ON_WRITING, NO_LIMIT },	       /* sendto */
	[NR(46, 211)] = { ON_WRITING, NO_LIMIT },	       /* sendmsg */
	[NR(307, 269)] = { ON_WRITING, NO_LIMIT },	       /* sendmmsg */
	[NR(40, 71)] = { ON_SENDFILE, NO_LIMIT },
	[NR(73, 32)] = { ON_FLOCK, NO_LIMIT },
	[NR(72, 25)] = { ON_FCNTL, NO_LIMIT },
	[NR(281, 22)] = { ON_EPOLL, LIMIT_MILLISECONDS | 3 }, /* epoll_pwait */
	[441] = { ON_EPOLL, LIMIT_POINTER | 3 },	      /* epoll_pwait2 */
	[NR(271, 73)] = { ON_POLL, LIMIT_POINTER | 2 },	      /* ppoll */
	[NR(270, 72)] = { ON_POLL, LIMIT_POINTER | 4 },	      /* pselect6 */
#ifdef OFFCPU_X86
	[232] = { ON_EPOLL, LIMIT_MILLISECONDS | 3 }, /* epoll_wait */
	[7] = { ON_POLL, LIMIT_MILLISECONDS | 2 },    /* poll */
	[23] = { ON_POLL, LIMIT_POINTER | 4 },	      /* select */
#endif
	[NR(202, 98)] = { ON_FUTEX, LIMIT_POINTER | 3 },
	[NR(61, 260)] = { ON_WAIT4, NO_LIMIT },
	[NR(247, 95)] = { ON_WAITID, NO_LIMIT },
	[NR(219, 128)] = { ON_RESTART, NO_LIMIT },
	[NR(35, 101)] = { ON_NOTHING, LIMIT_ALWAYS },	    /* nanosleep */
	[NR(230, 115)] = { ON_NOTHING, LIMIT_ALWAYS },	    /* clock_nanosleep */
	[NR(128, 137)] = { ON_NOTHING, LIMIT_POINTER | 2 }, /* rt_sigtimedwait */
	[NR(220, 192)] = { ON_NOTHING, LIMIT_POINTER | 3 }, /* semtimedop */
	[NR(208, 4)] = { ON_NOTHING, LIMIT_POINTER | 4 },   /* io_getevents */
	[NR(333, 292)] = { ON_NOTHING, LIMIT_POINTER | 4 }, /* io_pgetevents */
	[449] = { ON_NOTHING, LIMIT_POINTER | 3 },	    /* futex_waitv */
};

struct call {
	__u64 argument[CALL_ARGUMENTS];
	__u32 kind;
	__u32 has_limit;
};

#define SAVED(saved, field) READ_AT(__u64, &(saved)->field)
#define READ_AT(type, address)                                                   \
	({                                                                       \
		type read_;                                                      \
		bpf_probe_read_kernel(&read_, sizeof(read_), (void *)(address)); \
		read_;                                                           \
	})

/* Returns the call's number, which is out of range for a fault or a 32-bit program. */
static __always_inline __u64 read_arguments(__u64 *argument, const struct saved_regs *saved)
{
#ifdef OFFCPU_X86
	argument[0] = SAVED(saved, di);
	argument[1] = SAVED(saved, si);
	argument[2] = SAVED(saved, dx);
	argument[3] = SAVED(saved, r10);
	argument[4] = SAVED(saved, r8);
	if ((SAVED(saved, cs) & 0xffff) == USER32_CS || SAVED(saved, ax) != (__u64)-ENOSYS)
		return -1;
	return SAVED(saved, orig_ax);
#else
	bpf_probe_read_kernel(argument, CALL_ARGUMENTS * 8, saved->x);
	if (SAVED(saved, pstate) & PSR_MODE32)
		return -1;
	return (__u32)BPF_CORE_READ((struct pt_regs *)saved, syscallno);
#endif
}

/* Reads the sets themselves, since kernels differ in which thread flag sums them up. */
static __always_inline bool has_signal(struct task_struct *task)
{
	__u64 own = BPF_CORE_READ(task, pending.signal.sig[0]);
	__u64 shared = BPF_CORE_READ(task, signal, shared_pending.signal.sig[0]);

	return (own | shared) & ~BPF_CORE_READ(task, blocked.sig[0]);
}

/* `regs` is the address of the task's saved registers. */
__noinline int read_call(struct call *call, __u64 task_at, __u64 regs)
{
	struct task_struct *task = (void *)task_at;

	if (!call)
		return 0;

	__u64 number = read_arguments(call->argument, (void *)regs);

	call->kind = ON_NOTHING;
	call->has_limit = false;
	barrier_var(number);
	/* io_uring's workers have a copy of their creator's registers. */
	if (number >= sizeof(call_meanings) / sizeof(*call_meanings) ||
	    BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_EXITING | PF_IO_WORKER))
		return 0;

	struct call_meaning meaning = call_meanings[number];
	__u64 index = meaning.limit & LIMIT_ARGUMENT;

	barrier_var(index);

	__u64 limit = index < CALL_ARGUMENTS ? call->argument[index] : 0;

	call->kind = meaning.kind;
	call->has_limit = meaning.limit & LIMIT_POINTER	       ? limit != 0
			  : meaning.limit & LIMIT_MILLISECONDS ? (int)limit >= 0
							       : meaning.limit != 0;
	/* Only poll and calls with a limit restart this way. The arguments are still in place. */
	if (meaning.kind == ON_RESTART) {
		bool same =
			(__u64)BPF_CORE_READ(task, restart_block.futex.uaddr) == call->argument[0];
		__u32 second = BPF_CORE_READ(task, restart_block.futex.val);
		bool polls = same && second == (__u32)call->argument[1] &&
			     BPF_CORE_READ(task, restart_block.futex.flags) <= 1;

		call->kind = polls ? ON_POLL : same && call->argument[0] ? ON_FUTEX : ON_NOTHING;
		call->has_limit = !polls || (int)call->argument[2] >= 0;
	}
	return 0;
}
