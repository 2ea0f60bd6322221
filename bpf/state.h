/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The five states of a thread. */
#pragma once

/* Recordings store these numbers. */
enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_STOPPED,
	STATE_COUNT,
};
