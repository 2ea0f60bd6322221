/* Holds messages from many rings and gives them out in time order. A zeroed one is empty. */
#pragma once

#include "base/buffer.h"
#include "capture/message.h"

struct merge {
	struct buffer bodies;
	VEC(struct merge_entry {
		uint64_t time_ns;
		uint64_t arrival; /* keeps messages of one time in the order that they came */
		size_t offset;
		uint32_t bytes;
		enum message_kind kind;
	}) entries;
	uint64_t arrivals;
	size_t warm_bytes;
};

/* Keeps this much room ready for bodies. See capture_warm_bytes. */
void merge_warm(struct merge *merge, size_t bytes);
/* Returns room for the body, to be filled before the next call. */
void *merge_add(struct merge *merge, enum message_kind kind, uint64_t time_ns, size_t bytes);
/* Moves in everything from `later`, which is left empty. The larger of the two is not copied. */
void merge_absorb(struct merge *merge, struct merge *later);
/* Delivers and forgets the messages up to `until_ns`. The handler must not touch this merge. */
void merge_deliver(struct merge *merge, uint64_t until_ns, message_handler *handler, void *context);
/* Shows all messages, and keeps them. */
void merge_peek(struct merge *merge, message_handler *handler, void *context);
void merge_free(struct merge *merge);
