/* What part each function plays in telling a programmer where a stack is. */
#pragma once

#include "recording/recording.h"

enum role {
	ROLE_OWN,      /* the program's own code */
	ROLE_LIBRARY,  /* a language's library or runtime, or a shared library of the system */
	ROLE_STANDARD, /* the standard library of Python, Java or Node */
	ROLE_RUNTIME,  /* an interpreter or VM: plumbing in a stack that has its language's names */
	ROLE_CALL, /* the C library, of which only the function that was called tells anything */
	ROLE_UNNAMED,
	ROLE_KERNEL,
	ROLE_PLUMBING, /* it only carries out what its caller asked for, and is never shown */
};

/* The role of a frame's function, or for `nth` above 0, of one that is inlined into it. */
enum role role_of(const struct recording *recording, const struct frame *frame, uint32_t nth);
