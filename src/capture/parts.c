#include "capture/parts.h"

#include <string.h>

_Static_assert(USER_STACK_INNER_BYTES + USER_STACK_MAX_PARTS * USER_STACK_MAX_BYTES >=
		       DEEP_STACK_MAX_BYTES,
	       "the parts hold the deepest stack");

bool parts_concern(const void *record)
{
	uint16_t type, parts;

	memcpy(&type, record, sizeof(type));
	if (type != RECORD_STACKS && type != RECORD_WAKER && type != RECORD_SAMPLED)
		return type == RECORD_STACK_PART;
	memcpy(&parts, (const char *)record + offsetof(struct stacks_record, parts), sizeof(parts));
	return parts;
}

/* A record leaves out unreadable pages at its end. Between two records they become zeros. */
static bool add_part(struct part_series *series, const struct stacks_record *part,
		     const uint8_t *bytes)
{
	size_t at = (size_t)part->parts * USER_STACK_MAX_BYTES;

	if (!part->parts)
		series->bytes.count = series->count = 0;
	if (part->parts != series->count || part->parts >= USER_STACK_MAX_PARTS ||
	    part->user_bytes > USER_STACK_MAX_BYTES)
		return false;
	series->count++;
	if (!part->user_bytes)
		return true;
	vec_reserve(&series->bytes, at + part->user_bytes);
	memset(series->bytes.items + series->bytes.count, 0, at - series->bytes.count);
	memcpy(series->bytes.items + at, bytes, part->user_bytes);
	series->bytes.count = at + part->user_bytes;
	return true;
}

static void add_whole(struct merge *messages, uint64_t time_ns, struct stacks_record head,
		      const void *record, const struct buffer *outer)
{
	size_t inner_bytes = stacks_record_bytes(&head);
	size_t gap_bytes = outer->count ? USER_STACK_INNER_BYTES - head.user_bytes : 0;

	head.user_bytes += (uint32_t)(gap_bytes + outer->count);

	uint8_t *to = merge_add(messages, MESSAGE_TRACER, time_ns, stacks_record_bytes(&head));

	memcpy(to, record, inner_bytes);
	memcpy(to, &head, sizeof(head));
	memset(to + inner_bytes, 0, gap_bytes);
	if (outer->count)
		memcpy(to + inner_bytes + gap_bytes, outer->items, outer->count);
}

bool parts_take(struct parts *parts, const void *record, uint64_t time_ns, struct merge *messages)
{
	struct stacks_record head;

	memcpy(&head, record, sizeof(head));

	struct part_series *series = vec_at(&parts->slots, head.slot);

	if (head.head.type == RECORD_STACK_PART)
		return add_part(series, &head, (const uint8_t *)record + sizeof(head));

	bool fits = head.parts == series->count && head.user_bytes <= USER_STACK_INNER_BYTES;

	if (fits)
		add_whole(messages, time_ns, head, record, &series->bytes);
	series->count = 0;
	vec_free(&series->bytes);
	return fits;
}

void parts_free(struct parts *parts)
{
	vec_each(series, &parts->slots)
		vec_free(&series->bytes);
	vec_free(&parts->slots);
}
