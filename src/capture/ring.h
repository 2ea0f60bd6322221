/* Reads one perf ring. */
#pragma once

#include <linux/perf_event.h>

#include "base/common.h"

#define RING_MAX_RECORD_BYTES 65536

struct ring {
	struct perf_event_mmap_page *page;
	const uint8_t *data;
	size_t bytes; /* a power of two */
};

/* Returns false with errno set. */
bool ring_map(struct ring *ring, int fd, size_t bytes);
void ring_unmap(struct ring *ring);

/*
 * Hands over each whole record, and then frees its room. One that wraps round the end is first
 * copied to `spare`, of RING_MAX_RECORD_BYTES. Returns false if the rest had to be skipped because
 * a record's size was impossible.
 */
bool ring_drain(struct ring *ring, uint8_t *spare,
		void (*accept)(void *context, const void *record, size_t bytes), void *context);
