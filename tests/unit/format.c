#include <unistd.h>

#include "base/io.h"
#include "recording/chunk.h"
#include "synthetic.h"

#define CHUNKS 6
#define SAMPLES_PER_CHUNK 40

struct written {
	struct buffer bytes;
	VEC(struct sample) samples;
	size_t chunk_ends[CHUNKS];
};

struct comparer {
	const struct written *written;
	const struct recording *recording;
	size_t seen;
};

static uint64_t any_size(uint64_t *seed)
{
	return random_below(seed, 2ULL << random_below(seed, 35));
}

static struct sample random_sample(uint64_t *seed, uint32_t stack)
{
	struct sample sample = { .kind = random_below(seed, SAMPLE_LOST + 1) };

	sample.start_ns = sample.woken_ns = sample.end_ns = (int64_t)any_size(seed);
	if (sample.kind == SAMPLE_WAIT) {
		sample.start_ns -= (int64_t)any_size(seed);
		sample.throttled_ns = any_size(seed);
		sample.end_ns += (int64_t)sample.throttled_ns;
		sample.state = 1 + random_below(seed, STATE_COUNT - 1);
		sample.flags = random_below(seed, WAITED_ALL_FLAGS + 1);
		sample.threshold_ns = any_size(seed);
		sample.waker.kind = random_below(seed, WAKER_KIND_COUNT);
	} else {
		sample.amount = any_size(seed);
	}
	sample.stack = sample.kind == SAMPLE_LOST ? EMPTY_STACK : stack;
	return sample;
}

static void write_random(struct written *written, uint64_t seed)
{
	struct recorder *recorder = synthetic_begin();
	uint32_t stack = synthetic_stack(recorder, "main;odd \xff\n");

	*written = (struct written){ 0 };
	recorder_thread(recorder, (struct thread){ .pid = 1, .tid = 2 });
	for (int chunk = 0; chunk < CHUNKS; chunk++) {
		for (int i = 0; i < SAMPLES_PER_CHUNK; i++)
			recorder_sample(recorder,
					*vec_push(&written->samples, random_sample(&seed, stack)));
		recorder_mark(recorder,
			      (struct mark){ .at_ns = chunk, .final = chunk == CHUNKS - 1 });
	}

	cleanup(spool_close) struct spool spool = recorder_close(recorder);
	autovec struct buffer entries = { 0 };
	uint64_t offset = FILE_HEADER_BYTES;

	for (uint32_t chunk = 0; chunk < CHUNKS; chunk++) {
		assert_int_equal(chunk_read(spool.file, &offset, chunk, &entries), CHUNK_READ);
		written->chunk_ends[chunk] = offset;
	}
	written->bytes.items = (uint8_t *)io_read_rest(spool.file, MIB, &written->bytes.count);
}

static void written_free(struct written *written)
{
	vec_free(&written->bytes);
	vec_free(&written->samples);
}

static void compare_sample(void *context, const struct sample *got)
{
	struct comparer *comparer = context;
	const struct sample *wanted = &comparer->written->samples.items[comparer->seen++];
	const struct recording *recording = comparer->recording;

#define SAME(field) assert_int_equal(got->field, wanted->field)
	SAME(kind), SAME(start_ns), SAME(woken_ns), SAME(end_ns), SAME(state), SAME(flags);
	SAME(threshold_ns), SAME(throttled_ns), SAME(amount), SAME(waker.kind);
	if (wanted->stack)
		assert_string_equal(
			recording_function(recording, recording_leaf(recording, got->stack)),
			"odd \xef\xbf\xbd\xef\xbf\xbd");
}

/* Opens the first `bytes`, of which those before `intact` are as they were written. */
static void expect_whole_chunks(const struct written *written, size_t bytes, size_t intact)
{
	cleanup(recording_free) struct recording recording;
	struct comparer comparer = { written, &recording, 0 };
	int fd = memfd_create("test", 0);
	size_t chunks = 0;

	while (chunks < CHUNKS && written->chunk_ends[chunks] <= intact)
		chunks++;
	assert_true(io_write_at(fd, written->bytes.items, bytes, 0));
	recording_init(&recording);

	struct error *error = recording_add(&recording, (struct spool){ fd, -1 }, "test");

	assert_int_equal(!error, chunks > 0);
	error_free(error);
	if (!chunks)
		return;
	assert_ok(recording_each_sample(&recording, compare_sample, &comparer));
	assert_int_equal(comparer.seen, chunks * SAMPLES_PER_CHUNK);
	assert_int_equal(recording.parts.items[0].mark.final, chunks == CHUNKS);
	assert_int_equal(recording.parts.items[0].damaged, intact < bytes);
}

TEST(what_is_written_is_read_back)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		cleanup(written_free) struct written written;

		write_random(&written, seed);
		expect_whole_chunks(&written, written.bytes.count, written.bytes.count);
	}
}

TEST(a_file_cut_anywhere_opens_up_to_its_last_whole_chunk)
{
	cleanup(written_free) struct written written;

	write_random(&written, 1);
	for (size_t bytes = 0; bytes < written.bytes.count; bytes++)
		expect_whole_chunks(&written, bytes, bytes);
}

TEST(a_bit_flipped_anywhere_is_noticed)
{
	cleanup(written_free) struct written written;

	write_random(&written, 2);
	for (size_t at = 0; at < written.bytes.count; at++) {
		written.bytes.items[at] ^= 1 << at % 8;
		expect_whole_chunks(&written, written.bytes.count, at);
		written.bytes.items[at] ^= 1 << at % 8;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read_back),
		cmocka_unit_test(a_file_cut_anywhere_opens_up_to_its_last_whole_chunk),
		cmocka_unit_test(a_bit_flipped_anywhere_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
