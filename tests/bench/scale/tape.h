/*
 * Keeps the records of a real capture in memory, and plays them into rings of its own as a large
 * machine's kernel would. The linker's --wrap puts it between the capture and its rings.
 */
#pragma once

#include "base/error.h"

#define TAPE_RINGS 256
#define TAPE_RING_BYTES MIB

struct tape_tally {
	uint64_t waits;
	uint64_t samples;
	uint64_t bytes;
	uint64_t lost;	 /* waits and samples for which a ring had no room */
	uint64_t cpu_ns; /* of the thread that stands in for the kernel */
};

/* Stops keeping records. Returns how many processes have both a wait and a sample on the tape. */
size_t tape_finish(size_t warm_bytes);
/* Plays so many a second, halved as often as `halvings` says at each moment. */
must_check struct error *tape_play(uint64_t waits, uint64_t samples,
				   const volatile unsigned *halvings);
struct tape_tally tape_stop(void);
