/*
 * Makes one recording's frames and stacks: the kernel's part from its addresses, and the user's
 * part from the inspector's answers. It reads nothing of the target.
 */
#pragma once

#include "base/memo.h"
#include "collect/mail.h"
#include "recording/recorder.h"
#include "symbols/kernel.h"

/* The kernel's symbols, which all recordings share. They are read at the first use. */
struct kernel_names {
	struct kernel_symbols *symbols;
	int program; /* owned; see tracer_open_names */
	void (*warn)(const char *warning);
};

struct kernel_frame {
	uint32_t frame; /* written only once a stack uses it */
	bool written;
	uint8_t role;
};

struct resolver {
	struct recorder *recorder;
	struct kernel_names *kernel;
	struct intern kernel_addresses;
	VEC(struct kernel_frame) kernel_frames; /* for each of those addresses */
	struct intern kernel_parts;		/* each is an array of frames, outermost first */
	VEC(uint32_t) place_frames;
	/* Most stacks have been seen before, and need no look-up for each frame. */
	struct memo kernel_stacks; /* addresses: their part, doubled, plus one if in an exec */
	struct memo user_runs;	   /* a stack and a run of places: the stack that they make */
	struct memo joined_stacks;
	uint32_t truncated_stacks[TRUNCATION_COUNT]; /* EMPTY_STACK until it is needed */
};

void resolver_free(struct resolver *resolver);

/* Numbers the kernel's frames, for resolver_join. Tells whether user frames go under them. */
uint32_t resolver_kernel_part(struct resolver *resolver, const struct raw_stacks *raw,
			      bool *has_user_part);
uint32_t resolver_user_stack(struct resolver *resolver, const struct chain_answer *chain);
uint32_t resolver_join(struct resolver *resolver, uint32_t user_stack, uint32_t kernel_part);
/* Only the frames of the interrupt that the stack is in, or EMPTY_STACK if none shows. */
uint32_t resolver_interrupt_stack(struct resolver *resolver, const struct raw_stacks *raw);
/* Whether a waker's stack is that of a timer which ends a wait at its time limit. */
bool resolver_is_timeout(struct resolver *resolver, const struct raw_stacks *raw);
/* A stack of one frame, such as MARKER_LOST. */
uint32_t resolver_marker_stack(struct resolver *resolver, const char *marker);

void resolver_take_place(struct resolver *resolver, const struct place_answer *place);
void resolver_take_names(struct resolver *resolver, const struct names_answer *answer);
