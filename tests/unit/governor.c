#include "collect/governor.h"

#include "support.h"

#define TICK_NS (10 * NS_PER_MS)

struct outcome {
	double fullest;
	uint32_t most_halvings;
};

/*
 * The queue fills at `inflow`, halved as the governor says, and empties at 1, in queues a second.
 */
static struct outcome run(struct governor *governor, uint64_t *now_ns, double fullness,
			  double inflow, int seconds)
{
	struct outcome outcome = { 0 };

	for (uint64_t end_ns = *now_ns + seconds * NS_PER_S; *now_ns < end_ns; *now_ns += TICK_NS) {
		fullness += (inflow / (1 << governor->halvings) - 1) * TICK_NS / NS_PER_S;
		fullness = MAX(fullness, 0);
		governor_review(governor, *now_ns, fullness);
		outcome.fullest = MAX(outcome.fullest, fullness);
		outcome.most_halvings = MAX(outcome.most_halvings, governor->halvings);
	}
	return outcome;
}

TEST(overload_never_fills_the_queue_and_the_rates_return_after_it)
{
	struct governor governor = { 0 };
	uint64_t now_ns = NS_PER_S;

	assert_int_equal(run(&governor, &now_ns, 0, 0.9, 10).most_halvings, 0);

	struct outcome outcome = run(&governor, &now_ns, 0, 6, 60);

	assert_true(outcome.fullest < 1);
	assert_int_equal(outcome.most_halvings, 3);
	run(&governor, &now_ns, 0, 0.9, 5);
	assert_int_equal(governor.halvings, 0);
}

TEST(a_queue_that_is_emptying_costs_one_halving)
{
	struct governor governor = { 0 };
	uint64_t now_ns = NS_PER_S;

	assert_int_equal(run(&governor, &now_ns, 0.95, 0.9, 5).most_halvings, 1);
}

TEST(ordinary_ticks_do_not_hold_the_rates_down)
{
	struct governor governor = { .halvings = 2 };

	/* On a small machine a tick aims at a twelfth of the room, and some bring twice that. */
	for (uint64_t tick = 100; tick < 400; tick++)
		governor_review(&governor, tick * TICK_NS, tick % 10 ? 1.0 / 12 : 2.0 / 12);
	assert_int_equal(governor.halvings, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overload_never_fills_the_queue_and_the_rates_return_after_it),
		cmocka_unit_test(a_queue_that_is_emptying_costs_one_halving),
		cmocka_unit_test(ordinary_ticks_do_not_hold_the_rates_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
