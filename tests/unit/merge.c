#include "capture/merge.h"
#include "support.h"

#define MAX_LAG 50

struct body {
	uint64_t time_ns;
	uint64_t serial;
	uint64_t filler_bytes;
};

struct receiver {
	struct body last;
	uint64_t count;
};

static void receive(void *context, const struct message *message)
{
	struct receiver *receiver = context;
	const struct body *body = message->body;

	assert_int_equal(body->time_ns, message->time_ns);
	assert_true(
		body->time_ns > receiver->last.time_ns ||
		(body->time_ns == receiver->last.time_ns && body->serial > receiver->last.serial));
	for (size_t i = 0; i < body->filler_bytes; i++)
		assert_int_equal(((const uint8_t *)(body + 1))[i], (uint8_t)body->serial);
	receiver->last = *body;
	receiver->count++;
}

static void add(struct merge *merge, uint64_t time_ns, uint64_t serial, size_t filler_bytes)
{
	struct body *body = merge_add(merge, MESSAGE_TRACER, time_ns, sizeof(*body) + filler_bytes);

	*body = (struct body){ time_ns, serial, filler_bytes };
	memset(body + 1, (uint8_t)serial, filler_bytes);
}

TEST(every_message_comes_once_by_time_and_then_by_arrival)
{
	for (uint64_t round = 1; round <= 20; round++) {
		struct merge held = { 0 }, fresh = { 0 };
		struct receiver receiver = { 0 };
		uint64_t seed = round, serial = 0;

		for (uint64_t now_ns = 100; now_ns < 3000; now_ns += random_below(&seed, 40)) {
			struct receiver peeker = receiver;

			for (uint64_t left = random_below(&seed, 60); left; left--)
				add(&fresh, now_ns - random_below(&seed, MAX_LAG), ++serial,
				    random_below(&seed, 300));
			merge_absorb(&held, &fresh);
			merge_peek(&held, receive, &peeker);
			assert_int_equal(peeker.count, serial);
			merge_deliver(&held, now_ns - MAX_LAG, receive, &receiver);
			assert_true(receiver.last.time_ns <= now_ns - MAX_LAG);
		}
		merge_deliver(&held, UINT64_MAX, receive, &receiver);
		assert_int_equal(receiver.count, serial);
		assert_int_equal(held.bodies.count, 0);
		merge_free(&held);
		merge_free(&fresh);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_message_comes_once_by_time_and_then_by_arrival),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
