/* Turns raw stacks into a recorder's interned stacks, and sees that their frames get names. */
#pragma once

#include "base/intern.h"
#include "capture/message.h"
#include "process/namer.h"
#include "recording/recorder.h"
#include "symbols/kernel.h"

struct kernel_frame {
	uint32_t frame; /* written only once a stack uses it */
	bool written;
	uint8_t role;
};

struct resolver {
	struct spaces *spaces;
	struct namer *namer;
	struct kernel_symbols *kernel;
	struct call_chain chain;

	/* Of the current recording. */
	struct recorder *recorder;
	struct intern places;
	VEC(uint32_t) place_frames;
	struct intern kernel_addresses;
	VEC(struct kernel_frame) kernel_frames;
};

must_check struct error *resolver_init(struct resolver *resolver, size_t descriptors);
void resolver_free(struct resolver *resolver);

uint32_t resolver_stack(struct resolver *resolver, pid_t pid, uint64_t time_ns,
			const struct raw_stacks *raw);
/* Only the frames of the interrupt that the stack is in, or EMPTY_STACK if none shows. */
uint32_t resolver_interrupt_stack(struct resolver *resolver, const struct raw_stacks *raw);
/* A stack of one frame, such as MARKER_LOST. */
uint32_t resolver_marker_stack(struct resolver *resolver, const char *marker);

/* Records the names that have been found since the last call. */
void resolver_take_names(struct resolver *resolver);
void resolver_await_names(struct resolver *resolver);
/* Lets go of the recorder, after resolver_await_names. */
void resolver_forget_recording(struct resolver *resolver);
