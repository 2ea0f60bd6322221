#include "capture/ring.h"
#include "capture/decode.h"
#include "support.h"

#define RING_BYTES 4096

/* Stands in for the kernel's side of a ring. */
struct fake {
	struct perf_event_mmap_page page;
	uint8_t data[RING_BYTES] __attribute__((aligned(8)));
	uint8_t spare[RING_MAX_RECORD_BYTES] __attribute__((aligned(8)));
	uint32_t read;
};

static bool put(struct fake *fake, const void *record, size_t bytes)
{
	if (fake->page.data_head - fake->page.data_tail + bytes > RING_BYTES)
		return false;
	for (size_t i = 0; i < bytes; i++)
		fake->data[fake->page.data_head++ % RING_BYTES] = ((const uint8_t *)record)[i];
	return true;
}

static void check_record(void *context, const void *record, size_t bytes)
{
	struct fake *fake = context;
	const struct perf_event_header *header = record;

	assert_int_equal(header->type, fake->read++);
	assert_int_equal(header->size, bytes);
	for (size_t i = sizeof(*header); i < bytes; i++)
		assert_int_equal(((const uint8_t *)record)[i], (uint8_t)(header->type + i));
}

static bool drain(struct fake *fake)
{
	return ring_drain(&(struct ring){ &fake->page, fake->data, RING_BYTES }, fake->spare,
			  check_record, fake);
}

TEST(records_come_out_whole_and_in_order_however_they_wrap)
{
	autofree struct fake *fake = xcalloc(1, sizeof(*fake));
	uint64_t seed = 1;
	uint32_t written = 0;

	/* The positions are 64-bit counters, which wrap too. */
	fake->page.data_head = fake->page.data_tail = UINT64_MAX - 99999;
	while (written < 5000) {
		uint8_t record[RING_BYTES];
		struct perf_event_header header = { written, 0,
						    8 * (1 + random_below(&seed, RING_BYTES / 8)) };

		memcpy(record, &header, sizeof(header));
		for (size_t i = sizeof(header); i < header.size; i++)
			record[i] = (uint8_t)(written + i);
		if (put(fake, record, header.size))
			written++;
		else
			assert_true(drain(fake));
	}
	assert_true(drain(fake));
	assert_int_equal(fake->read, written);
}

TEST(an_impossible_size_is_skipped_and_reported)
{
	static const uint16_t sizes[] = { 0, 12, 64 };
	autofree struct fake *fake = xcalloc(1, sizeof(*fake));

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct perf_event_header record[2] = { { .size = sizes[i] } };

		put(fake, record, sizeof(record));
		assert_false(drain(fake));
		assert_int_equal(fake->page.data_tail, fake->page.data_head);
	}
	assert_int_equal(fake->read, 0);
}

TEST(lost_throttled_and_damaged_records_are_counted)
{
	struct decoder decoder = { 0 };
	struct {
		struct perf_event_header header;
		uint64_t words[5];
	} lost = { { PERF_RECORD_LOST, 0, 40 }, { 7, 41, 1000, 7 } },
	  throttle = { { PERF_RECORD_THROTTLE, 0, 48 }, { 1000, 7, 7, 1000, 7 } },
	  stranger = { { PERF_RECORD_SAMPLE, 0, 48 }, { 7 } };

	decode_record(&decoder, &lost, lost.header.size);
	decode_record(&decoder, &lost, lost.header.size);
	decode_record(&decoder, &throttle, throttle.header.size);
	decode_record(&decoder, &stranger, stranger.header.size);
	assert_int_equal(decoder.lost, 82);
	assert_int_equal(decoder.throttles, 1);
	assert_int_equal(decoder.damaged, 1);
	assert_int_equal(decoder.messages.entries.items[0].time_ns, 1000);
	merge_free(&decoder.messages);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_out_whole_and_in_order_however_they_wrap),
		cmocka_unit_test(an_impossible_size_is_skipped_and_reported),
		cmocka_unit_test(lost_throttled_and_damaged_records_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
