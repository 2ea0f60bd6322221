/* A machine with two kinds of core needs one hardware event for each kind. */
#include "capture/plan.h"
#include "support.h"

#define BIG_PMU 4
#define LITTLE_PMU 10
#define THREADS 3
/* CPU 5, a little core, is offline. */
#define ONLINE "0-4,6-7"
#define ONLINE_COUNT 7

struct bench {
	struct topology topology;
	struct sampling sampling;
	event_list events;
	struct ring_plan plan;
};

static void add_core_type(struct topology *topology, uint32_t pmu, const char *cpus)
{
	struct core_type type = { .pmu = pmu };

	assert_true(cpus_parse(cpus, &type.cpus));
	vec_push(&topology->core_types, type);
}

static void prepare(struct bench *bench, const char *online, const char *selectors,
		    enum layout layout)
{
	pid_t tids[THREADS] = { 100, 101, 102 };

	*bench = (struct bench){ .sampling = { .frequency = 199, .stack_bytes = 4096 } };
	assert_true(cpus_parse(online, &bench->topology.online));
	add_core_type(&bench->topology, BIG_PMU, "0-3");
	add_core_type(&bench->topology, LITTLE_PMU, "4-7");
	assert_ok(selectors_parse(&bench->sampling.selectors, selectors));
	events_add_output(&bench->events, &bench->topology.online);
	events_add_sampling(&bench->events, &bench->sampling, layout, &bench->topology,
			    &(pid_list){ tids, THREADS, THREADS });
	assert_ok(plan_make(&bench->events, &bench->plan));
}

static void finish(struct bench *bench)
{
	topology_free(&bench->topology);
	vec_free(&bench->sampling.selectors);
	events_free(&bench->events);
	plan_free(&bench->plan);
}

/* How many descriptors sample the first selector on this CPU through this PMU. */
static size_t count(const struct bench *bench, int cpu, uint32_t pmu)
{
	size_t found = 0;

	vec_each(slot, &bench->plan.slots) {
		const struct event *event = &bench->events.items[slot->event];

		found += event->selector == 0 && slot->cpu == cpu &&
			 event->attr.config >> PERF_PMU_TYPE_SHIFT == pmu;
	}
	return found;
}

static void expect_own_pmu_on_each_cpu(enum layout layout, size_t each)
{
	struct bench bench;

	prepare(&bench, ONLINE, "cycles", layout);
	for (int cpu = 0; cpu < 8; cpu++) {
		assert_int_equal(count(&bench, cpu, BIG_PMU), cpu < 4 ? each : 0);
		assert_int_equal(count(&bench, cpu, LITTLE_PMU), cpu >= 4 && cpu != 5 ? each : 0);
	}
	assert_int_equal(bench.plan.slots.count, ONLINE_COUNT * (1 + each));
	assert_int_equal(bench.plan.rings.count, ONLINE_COUNT);
	finish(&bench);
}

TEST(each_cpu_samples_through_its_own_pmu)
{
	expect_own_pmu_on_each_cpu(LAYOUT_CPU, 1);
	expect_own_pmu_on_each_cpu(LAYOUT_THREAD, THREADS);
}

TEST(a_thread_on_any_cpu_has_both_pmus_and_one_ring)
{
	struct bench bench;

	prepare(&bench, ONLINE, "cycles", LAYOUT_PER_THREAD);
	assert_int_equal(count(&bench, EVENT_ANY, BIG_PMU), THREADS);
	assert_int_equal(count(&bench, EVENT_ANY, LITTLE_PMU), THREADS);
	assert_int_equal(bench.plan.rings.count, ONLINE_COUNT + THREADS);
	finish(&bench);
}

TEST(only_hardware_events_are_split)
{
	static const int selectors[] = { EVENT_OUTPUT, 0, 0, 1, 2, 2 };
	struct bench bench;

	prepare(&bench, ONLINE, "instructions,page-faults,LLC-loads", LAYOUT_CPU);
	assert_int_equal(bench.events.count, ARRAY_SIZE(selectors));
	for (size_t i = 0; i < ARRAY_SIZE(selectors); i++)
		assert_int_equal(bench.events.items[i].selector, selectors[i]);
	assert_int_equal((uint32_t)bench.events.items[2].attr.config, PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(bench.events.items[3].attr.config, PERF_COUNT_SW_PAGE_FAULTS);
	assert_int_equal(bench.events.items[3].cpus.count, ONLINE_COUNT);
	finish(&bench);
}

TEST(a_kind_of_core_that_is_offline_gets_no_descriptor)
{
	struct bench bench;

	prepare(&bench, "0-3", "cycles", LAYOUT_CPU);
	assert_int_equal(bench.plan.slots.count, 4 + 4);
	finish(&bench);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_cpu_samples_through_its_own_pmu),
		cmocka_unit_test(a_thread_on_any_cpu_has_both_pmus_and_one_ring),
		cmocka_unit_test(only_hardware_events_are_split),
		cmocka_unit_test(a_kind_of_core_that_is_offline_gets_no_descriptor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
