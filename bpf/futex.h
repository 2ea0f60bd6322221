/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the C libraries keep beside a futex word. Both sides use this. */
#pragma once

#include "bpf/object.h"

#define FUTEX_OWNER_WORDS 5

enum {
	OPERATION_MASK = 0x7f,
	OPERATION_WAIT = 0,
	OPERATION_LOCK_PI = 6,
	OPERATION_WAIT_BITSET = 9,
	OPERATION_WAIT_REQUEUE_PI = 11,
	OPERATION_LOCK_PI2 = 13,
	OPERATION_REALTIME = 0x100,
};

#define WORD_HAS_WAITERS 0x80000000U
#define WORD_OWNER_DIED 0x40000000U
#define WORD_OWNER_MASK 0x3fffffffU
#define GLIBC_MUTEX_CONTENDED 2
#define GLIBC_MUTEX_KINDS 0x400
#define GLIBC_RWLOCK_CONTENDED 3
#define MUSL_NO_OWNER 16 /* a plain mutex holds EBUSY where the others hold a tid */

static inline int futex_inherits_priority(const struct futex_call *call)
{
	__u32 operation = call->operation & OPERATION_MASK;

	return operation == OPERATION_LOCK_PI || operation == OPERATION_LOCK_PI2;
}

static inline int futex_may_have_owner(const struct futex_call *call)
{
	return futex_inherits_priority(call) || call->expected & WORD_HAS_WAITERS ||
	       call->expected == GLIBC_MUTEX_CONTENDED || call->expected == GLIBC_RWLOCK_CONTENDED;
}

/*
 * The owner's tid in its own namespace, from the words that start at the futex; or 0. Other kinds
 * of lock can look like these, so the caller must check that the process has such a thread.
 */
static inline __u32 futex_owner(const struct futex_call *call, const __u32 word[FUTEX_OWNER_WORDS])
{
	__u32 in_word = word[0] & WORD_OWNER_MASK;

	/* The kernel hands the lock of a dead owner to a waiter. */
	if (futex_inherits_priority(call))
		return word[0] & WORD_OWNER_DIED ? 0 : in_word;
	/* A robust mutex, or one of musl's that is recursive or checks for errors. */
	if (call->expected & WORD_HAS_WAITERS)
		return in_word == MUSL_NO_OWNER ? 0 : in_word;
	/* The word is followed by the count, the owner, the number of users and the kind. */
	if (call->expected == GLIBC_MUTEX_CONTENDED)
		return word[0] && word[3] && word[4] < GLIBC_MUTEX_KINDS ? word[2] : 0;
	if (call->expected != GLIBC_RWLOCK_CONTENDED || word[2])
		return 0;
	/* The readers' word is followed by the writers', two words of padding, and the writer. */
	return word[1] ? (word[3] ? 0 : word[4]) : word[3];
}
