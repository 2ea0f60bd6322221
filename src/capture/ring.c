#include "capture/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int fd, size_t bytes)
{
	size_t page_bytes = (size_t)getpagesize();
	/* Without PROT_WRITE the kernel would overwrite what has not been read. */
	uint8_t *base = mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return false;
	*ring = (struct ring){ .page = (void *)base, .data = base + page_bytes, .bytes = bytes };
	return true;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->bytes);
	ring->page = NULL;
}

bool ring_drain(struct ring *ring, uint8_t *spare,
		void (*accept)(void *context, const void *record, size_t bytes), void *context)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->page->data_tail;

	while (tail != head) {
		size_t at = tail & (ring->bytes - 1), to_end = ring->bytes - at;
		/* Sizes are multiples of 8, so a header never wraps. */
		const struct perf_event_header *header = (const void *)(ring->data + at);
		size_t bytes = header->size;

		if (bytes < sizeof(*header) || bytes % 8 || bytes > MIN(head - tail, ring->bytes)) {
			__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
			return false;
		}
		if (bytes > to_end) {
			memcpy(spare, header, to_end);
			memcpy(spare + to_end, ring->data, bytes - to_end);
			header = (const void *)spare;
		}
		accept(context, header, bytes);
		tail += bytes;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
	return true;
}
