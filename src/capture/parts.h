/* Joins the records that a deep stack was sent in, so that nothing later knows of parts. */
#pragma once

#include "capture/merge.h"

/* For each slot, the parts that wait for their stack's last record. A zeroed one is empty. */
struct parts {
	VEC(struct part_series {
		uint32_t count;
		struct buffer bytes; /* from USER_STACK_INNER_BYTES above the stack pointer */
	}) slots;
};

/* Both take a record of bpf/records.h whose sizes have been checked. It need not be aligned. */

/* Whether it is a part, or a stacks_record that has some. */
bool parts_concern(const void *record);
/* Keeps a part, or adds a whole stack to `messages`. Returns false if the record is impossible. */
bool parts_take(struct parts *parts, const void *record, uint64_t time_ns, struct merge *messages);
void parts_free(struct parts *parts);
