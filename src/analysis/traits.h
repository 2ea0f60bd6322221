/* What the names in a stack say about a wait. */
#pragma once

#include "profile/reason.h"
#include "recording/recording.h"

enum trait {
	/* In the waiter's stack. */
	TRAIT_MUTEX = 1 << 0,	  /* surely taking a lock */
	TRAIT_LOCK = 1 << 1,	  /* has a name that speaks of a lock */
	TRAIT_WORK_LOOP = 1 << 2, /* known to wait for work */
	TRAIT_CONDITION = 1 << 3,
	TRAIT_SEMAPHORE = 1 << 4,
	TRAIT_JOIN = 1 << 5,
	TRAIT_EVENT_LOOP = 1 << 6,
	TRAIT_REQUEST = 1 << 7, /* waits for an answer, or for something that may be a lock */
	TRAIT_LISTENING = 1 << 8,
	TRAIT_KERNEL_THREAD = 1 << 9,
	/* In the waker's. */
	TRAIT_RELEASING = 1 << 10,
	TRAIT_SIGNALLING = 1 << 11,
	TRAIT_EXITING = 1 << 12,
	TRAIT_SOCKET_DATA = 1 << 13,
	TRAIT_CONNECTING = 1 << 14,
	TRAIT_INTERRUPTING = 1 << 15, /* delivers a signal, or ends the process */
};

struct traits {
	uint32_t bits : 24;
	uint32_t urgency : 8; /* of the first reason that matched; 0 for none */
};

/* One for each of the recording's stacks. The caller frees them. */
struct traits *traits_of_stacks(const struct recording *recording);
enum reason traits_reason(struct traits traits, const struct sample *wait);
