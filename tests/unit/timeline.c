/* The timeline stays within its bound, and what it keeps still weighs as much. */
#include "analysis/timeline.h"

#include "support.h"

TEST(thinning_keeps_the_total_and_every_long_wait)
{
	cleanup(timeline_free) struct timeline timeline = { 0 };
	double added_ns = 0, kept_ns = 0;
	size_t long_waits = 0;
	unsigned int seed = 1;
	int64_t at_ns = 0;

	for (uint32_t i = 0; i < 2 * TIMELINE_MAX_EVENTS; i++) {
		int64_t length_ns = i % 100000 ? 1 + rand_r(&seed) % 50000 : (int64_t)NS_PER_S;

		timeline_add(&timeline, i % 4,
			     (struct event){ .start_ns = at_ns, .end_ns = at_ns + length_ns });
		at_ns += length_ns;
		added_ns += (double)length_ns;
	}
	assert_true(timeline.count <= TIMELINE_MAX_EVENTS);
	vec_each(events, &timeline.lineages) {
		vec_each(event, events) {
			kept_ns += event_ns(event);
			long_waits += !event->sampled && event_ns(event) == NS_PER_S;
		}
	}
	assert_int_equal(long_waits, 2 * TIMELINE_MAX_EVENTS / 100000);
	assert_float_equal(kept_ns / added_ns, 1, 0.005);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thinning_keeps_the_total_and_every_long_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
