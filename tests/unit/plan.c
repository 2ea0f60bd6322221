#include "capture/plan.h"
#include "support.h"

struct bench {
	struct topology topology;
	struct sampling sampling;
	pid_list threads;
	event_list events;
	struct ring_plan plan;
};

static void prepare(struct bench *bench, const char *cpus, int threads, const char *selectors)
{
	*bench = (struct bench){ .sampling = { .frequency = 199, .stack_bytes = 4096 } };
	assert_true(cpus_parse(cpus, &bench->topology.online));
	assert_ok(selectors_parse(&bench->sampling.selectors, selectors));
	for (int i = 0; i < threads; i++)
		vec_push(&bench->threads, 1000 + i);
	events_add_output(&bench->events, &bench->topology.online);
}

static void add_sampling(struct bench *bench, enum layout layout)
{
	events_add_sampling(&bench->events, &bench->sampling, layout, &bench->topology,
			    &bench->threads);
}

/* Checks the kernel's two rules, and that bpf-output owns each CPU's ring. */
static void expect(struct bench *bench, size_t descriptors, size_t rings)
{
	size_t owned = 0;

	assert_ok(plan_make(&bench->events, &bench->plan));
	assert_int_equal(bench->plan.slots.count, descriptors);
	assert_int_equal(bench->plan.rings.count, rings);
	vec_each(slot, &bench->plan.slots) {
		struct ring_key key = bench->plan.rings.items[slot->ring];
		bool is_owner = slot->ring == owned;

		owned += is_owner;
		assert_int_equal(slot->cpu, key.cpu);
		if (key.cpu == EVENT_ANY)
			assert_int_equal(slot->tid, key.tid);
		else
			assert_int_equal(is_owner, slot->event == 0);
		if (slot->event == 0)
			assert_int_equal(slot->tid, -1);
	}
}

static void finish(struct bench *bench)
{
	topology_free(&bench->topology);
	vec_free(&bench->sampling.selectors);
	vec_free(&bench->threads);
	events_free(&bench->events);
	plan_free(&bench->plan);
}

TEST(many_threads_and_two_events_in_each_layout)
{
	static const size_t wanted[][2] = {
		[LAYOUT_THREAD] = { 4 + 2 * 4 * 1000, 4 },
		[LAYOUT_PER_THREAD] = { 4 + 2 * 1000, 4 + 1000 },
		[LAYOUT_CPU] = { 4 + 2 * 4, 4 },
	};
	struct bench bench;

	for (enum layout layout = 0; layout < ARRAY_SIZE(wanted); layout++) {
		prepare(&bench, "0-1,4,7", 1000, "cycles,page-faults/period=9/");
		add_sampling(&bench, layout);
		expect(&bench, wanted[layout][0], wanted[layout][1]);
		finish(&bench);
	}
}

TEST(mixed_maps_share_only_what_they_may)
{
	struct bench bench;

	prepare(&bench, "0-2", 5, "cpu-clock");
	add_sampling(&bench, LAYOUT_PER_THREAD);
	add_sampling(&bench, LAYOUT_CPU);
	bench.threads.count = 2;
	add_sampling(&bench, LAYOUT_THREAD);
	add_sampling(&bench, LAYOUT_PER_THREAD);
	expect(&bench, 3 + 5 + 3 + 2 * 3 + 2, 3 + 5);
	finish(&bench);
}

TEST(an_inherited_event_gets_no_ring_of_one_thread)
{
	struct bench bench;

	prepare(&bench, "0", 1, "cpu-clock");
	add_sampling(&bench, LAYOUT_PER_THREAD);
	bench.events.items[1].attr.inherit = 1;

	struct error *error = plan_make(&bench.events, &bench.plan);

	assert_non_null(error);
	error_free(error);
	finish(&bench);
}

TEST(only_a_frequency_asks_for_the_period)
{
	struct bench bench;

	prepare(&bench, "0", 1, "cycles,cpu-clock,page-faults/period=9/,minor-faults");
	add_sampling(&bench, LAYOUT_THREAD);
	vec_each(event, &bench.events)
		assert_int_equal(event->attr.freq,
				 !!(event->attr.sample_type & PERF_SAMPLE_PERIOD));
	assert_int_equal(bench.events.items[3].attr.sample_period, 9);
	finish(&bench);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_threads_and_two_events_in_each_layout),
		cmocka_unit_test(mixed_maps_share_only_what_they_may),
		cmocka_unit_test(an_inherited_event_gets_no_ring_of_one_thread),
		cmocka_unit_test(only_a_frequency_asks_for_the_period),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
