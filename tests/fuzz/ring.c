/*
 * Drains a ring and reads every message as the collector would. The input is where the records
 * start in the ring, in words, and then the records.
 */
#include "capture/ring.h"

#include "capture/decode.h"
#include "capture/event.h"
#include "fuzz.h"

#define RING_BYTES (8 * KIB)

enum source_id {
	SOURCE_OUTPUT = 1,
	SOURCE_FIXED_PERIOD,
	SOURCE_OWN_PERIOD,
};

static size_t tracer_record_bytes(const void *body)
{
	switch (*(const uint16_t *)body) {
	case RECORD_BIRTH:
		return sizeof(struct birth_record);
	case RECORD_WAIT:
		return sizeof(struct wait_record);
	case RECORD_OBJECT:
		return sizeof(struct object_record);
	case RECORD_EXIT:
		return sizeof(struct exit_record);
	case RECORD_PIECES:
		return sizeof(struct pieces_record) + ((const struct pieces_record *)body)->bytes;
	default:
		return stacks_record_bytes(body);
	}
}

/* How much of the body its own fields invite a reader to use. */
static size_t claimed_bytes(const struct message *message)
{
	const struct sample_message *sample = message->body;
	const struct map_message *map = message->body;

	switch (message->kind) {
	case MESSAGE_TRACER:
		return tracer_record_bytes(message->body);
	case MESSAGE_SAMPLE:
		return sizeof(*sample) + 8 * (size_t)sample->kernel_frames + sample->user_bytes;
	case MESSAGE_MAP:
		fuzz_require(map->start < map->end);
		return sizeof(*map) + strlen(map->path) + 1;
	case MESSAGE_LOST:
		return 0;
	default:
		return sizeof(struct task_message);
	}
}

struct delivery {
	const struct merge *merge;
	size_t count;
	uint64_t time_ns;
};

/* Bodies share one block, where ASan cannot see a read run from one into the next. */
static void check_message(void *context, const struct message *message)
{
	struct delivery *delivery = context;

	fuzz_require((uintptr_t)message->body % 8 == 0);
	fuzz_require(message->time_ns >= delivery->time_ns);
	fuzz_require(claimed_bytes(message) <=
		     delivery->merge->entries.items[delivery->count].bytes);
	delivery->time_ns = message->time_ns;
	delivery->count++;
}

static void decode_copy(void *decoder, const void *record, size_t bytes)
{
	autofree void *copy = fuzz_copy(record, bytes);

	decode_record(decoder, copy, bytes);
}

static void drain(struct decoder *decoder, struct cursor in)
{
	autofree uint8_t *data = xcalloc(1, RING_BYTES), *spare = xmalloc(RING_MAX_RECORD_BYTES);
	/* Starting just short of 2^64 makes the counters wrap as well. */
	uint64_t tail = (uint64_t)cursor_u16(&in) * 8 - RING_BYTES;
	size_t bytes = MIN(in.left, RING_BYTES), at = tail % RING_BYTES;
	size_t to_end = MIN(bytes, RING_BYTES - at);
	struct perf_event_mmap_page page = { .data_tail = tail, .data_head = tail + bytes };
	struct ring ring = { .page = &page, .data = data, .bytes = RING_BYTES };

	cursor_copy(&in, data + at, to_end);
	cursor_copy(&in, data, bytes - to_end);
	ring_drain(&ring, spare, decode_copy, decoder);
	fuzz_require(page.data_tail == page.data_head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct source sources[] = {
		{ .id = SOURCE_OUTPUT, .selector = EVENT_OUTPUT },
		{ .id = SOURCE_FIXED_PERIOD, .period = 1000 },
		{ .id = SOURCE_OWN_PERIOD, .selector = 1 },
	};
	struct decoder decoder = { 0 };
	struct delivery delivery = { .merge = &decoder.messages };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		HASH_ADD(hh, decoder.sources, id, sizeof(uint64_t), &sources[i]);
	drain(&decoder, cursor_over(data, bytes));
	merge_deliver(&decoder.messages, INT64_MAX, check_message, &delivery);
	delivery.count = 0;
	merge_deliver(&decoder.messages, UINT64_MAX, check_message, &delivery);
	merge_free(&decoder.messages);
	parts_free(&decoder.parts);
	HASH_CLEAR(hh, decoder.sources);
	return 0;
}

/* The record starts with the given words, and zeros make up the rest. */
static void add_seed(seed_list *seeds, uint32_t type, const uint64_t first[4])
{
	const uint64_t zeros[64] = { 0 };
	struct buffer *seed = seed_new(seeds);

	seed_put(seed, uint16_t, RING_BYTES / 8 - 3);
	seed_put(seed, struct perf_event_header, type, PERF_RECORD_MISC_COMM_EXEC,
		 5 * sizeof(*first) + sizeof(zeros));
	buffer_add(seed, first, 4 * sizeof(*first));
	buffer_add(seed, zeros, sizeof(zeros));
}

void fuzz_make_seeds(seed_list *seeds)
{
	static const uint32_t sideband[] = { PERF_RECORD_MMAP2, PERF_RECORD_COMM, PERF_RECORD_EXIT,
					     PERF_RECORD_LOST, PERF_RECORD_THROTTLE };
	static const uint64_t tracer[] = { RECORD_BIRTH,   RECORD_WAIT,	     RECORD_EXIT,
					   RECORD_STACKS,  RECORD_WAKER,     RECORD_OBJECT,
					   RECORD_SAMPLED, RECORD_STACK_PART };

	for (size_t i = 0; i < ARRAY_SIZE(sideband); i++)
		add_seed(seeds, sideband[i], (uint64_t[4]){ 1, 0x1000, 0x1000 });
	for (size_t i = 0; i < ARRAY_SIZE(tracer); i++)
		add_seed(seeds, PERF_RECORD_SAMPLE,
			 (uint64_t[4]){ SOURCE_OUTPUT, 1, tracer[i] << 32 | 500 });
	add_seed(seeds, PERF_RECORD_SAMPLE, (uint64_t[4]){ SOURCE_FIXED_PERIOD, 1, 1, 2 });
	add_seed(seeds, PERF_RECORD_SAMPLE, (uint64_t[4]){ SOURCE_OWN_PERIOD, 1, 1, 1000 });
}
