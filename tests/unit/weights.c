#include <math.h>

#include "profile/tally.h"
#include "synthetic.h"

#define THRESHOLD_NS NS_PER_MS
#define assert_near(got, wanted, share) \
	assert_true(fabs((double)(got) - (double)(wanted)) <= (share) * (double)(wanted) + 1)

/* Lives one thread's life, and samples it as the BPF programs do. */
struct life {
	struct recorder *recorder;
	uint64_t seed;
	uint32_t thread;
	struct thread_status status;
};

static struct life be_born(struct recorder *recorder, uint32_t pid, uint64_t seed)
{
	struct thread thread = { .pid = pid, .tid = pid, .identity = seed };

	return (struct life){
		recorder, seed, recorder_thread(recorder, thread), { .ended = true }
	};
}

static void wait_for(struct life *life, uint32_t stack, int64_t blocked_ns, int64_t runnable_ns)
{
	int64_t point_ns = (int64_t)random_below(&life->seed, THRESHOLD_NS);
	struct sample wait = { .thread = life->thread, .stack = stack, .state = STATE_SLEEPING };

	wait.start_ns = life->status.at_ns;
	wait.woken_ns = wait.start_ns + blocked_ns;
	wait.end_ns = life->status.at_ns = wait.woken_ns + runnable_ns;
	wait.threshold_ns = THRESHOLD_NS;
	wait.flags = point_ns < blocked_ns ? WAITED_DRAWN_BLOCKED : 0;
	if (point_ns < blocked_ns + runnable_ns)
		recorder_sample(life->recorder, wait);
	life->status.ns[STATE_SLEEPING] += blocked_ns;
	life->status.ns[STATE_RUNNABLE] += runnable_ns;
	life->status.waits++;
}

static void run_for(struct life *life, uint32_t stack, int64_t ns, int samples)
{
	while (samples--)
		recorder_sample(life->recorder,
				(struct sample){ SAMPLE_EVENT, life->thread, .stack = stack,
						 .start_ns = life->status.at_ns, .amount = 12345 });
	life->status.at_ns += ns;
	life->status.ns[STATE_RUNNING] += ns;
}

struct outcome {
	struct recording recording;
	struct profile profile;
	struct tally tally;
};

static void weigh(struct life *life, struct mark mark, struct outcome *outcome)
{
	recorder_status(life->recorder, life->thread, life->status);
	mark.at_ns = life->status.at_ns;
	synthetic_open(life->recorder, mark, &outcome->recording);
	assert_ok(profile_init(&outcome->profile, &outcome->recording));
	assert_ok(tally_make(&outcome->profile, &VIEW_OF_EVERYTHING, &outcome->tally, NULL, NULL));
	for (int state = 0; state < STATE_COUNT; state++)
		assert_near(outcome->tally.ns[state], life->status.ns[state], 1e-9);
}

static double stack_ns(const struct outcome *outcome, uint32_t stack)
{
	return outcome->tally
		.stack_ns[outcome->recording.parts.items[0].ids.stacks.first + stack - 1];
}

static void outcome_free(struct outcome *outcome)
{
	tally_free(&outcome->tally);
	profile_free(&outcome->profile);
	recording_free(&outcome->recording);
}

TEST(estimates_are_unbiased_and_exact_waits_keep_their_lengths)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct life life = be_born(synthetic_begin(), 1, seed);
		uint32_t brief = synthetic_stack(life.recorder, "brief");
		uint32_t middling = synthetic_stack(life.recorder, "middling");
		uint32_t rare = synthetic_stack(life.recorder, "rare");
		cleanup(outcome_free) struct outcome outcome;

		for (int i = 0; i < 100000; i++) {
			wait_for(&life, brief, 10000, 20000);
			if (i % 10 == 0)
				wait_for(&life, middling, 590000, 10000);
		}
		wait_for(&life, rare, 700000000, 5);
		weigh(&life, (struct mark){ 0 }, &outcome);
		assert_near(stack_ns(&outcome, brief), 3e9, 0.05);
		assert_near(stack_ns(&outcome, middling), 6e9, 0.05);
		assert_near(stack_ns(&outcome, rare), 700000005, 0);
	}
}

TEST(two_windows_add_up_to_the_whole)
{
	struct life life = be_born(synthetic_begin(), 1, 3);
	uint32_t stack = synthetic_stack(life.recorder, "any");
	cleanup(outcome_free) struct outcome outcome;

	for (int i = 0; i < 2000; i++) {
		wait_for(&life, stack, (int64_t)random_below(&life.seed, 3 * THRESHOLD_NS), 999);
		run_for(&life, stack, 500000, i % 10 == 0);
	}
	weigh(&life, (struct mark){ 0 }, &outcome);
	for (int round = 0; round < 20; round++) {
		struct view early = VIEW_OF_EVERYTHING, late = VIEW_OF_EVERYTHING;
		cleanup(tally_free) struct tally before, after;

		early.to_ns = late.from_ns = (int64_t)random_below(&life.seed, life.status.at_ns);
		assert_ok(tally_make(&outcome.profile, &early, &before, NULL, NULL));
		assert_ok(tally_make(&outcome.profile, &late, &after, NULL, NULL));
		assert_near(before.total_ns + after.total_ns, life.status.at_ns, 1e-9);
	}
}

TEST(a_few_samples_are_not_stretched_over_a_long_time)
{
	struct life life = be_born(synthetic_begin(), 1, 1);
	uint32_t stack = synthetic_stack(life.recorder, "seen");
	cleanup(outcome_free) struct outcome outcome;

	run_for(&life, stack, 10 * NS_PER_S, 2);
	weigh(&life, (struct mark){ 0 }, &outcome);
	assert_true(stack_ns(&outcome, stack) < 0.1e9);
	assert_true(outcome.tally.unsampled_ns > 9.9e9);
}

TEST(lost_samples_are_not_made_up_for_by_the_others)
{
	struct life life = be_born(synthetic_begin(), 1, 1);
	uint32_t stack = synthetic_stack(life.recorder, "seen");
	cleanup(outcome_free) struct outcome outcome;

	run_for(&life, stack, 200 * SYNTHETIC_INTERVAL_NS, 120);
	weigh(&life, (struct mark){ .lost_records = 80, .lost_samples = 80 }, &outcome);
	assert_near(stack_ns(&outcome, stack), 120 * SYNTHETIC_INTERVAL_NS, 1e-9);
	assert_near(outcome.tally.lost_ns, 80 * SYNTHETIC_INTERVAL_NS, 1e-9);
}

static void count_waits(void *context, const struct span *span)
{
	((double *)context)[!span->wait] += span->waits;
}

TEST(lost_waits_are_not_counted_under_the_stacks_that_were_seen)
{
	struct life life = be_born(synthetic_begin(), 1, 1);
	uint32_t stack = synthetic_stack(life.recorder, "seen");
	struct sample lost = { SAMPLE_LOST, life.thread, .state = STATE_SLEEPING,
			       .amount = 2 * NS_PER_S };
	cleanup(outcome_free) struct outcome outcome;
	double seen_and_lost[2] = { 0 };

	for (int i = 0; i < 10000; i++)
		wait_for(&life, stack, 400000, 0);
	lost.start_ns = life.status.at_ns;
	lost.end_ns = life.status.at_ns += (int64_t)lost.amount;
	life.status.ns[STATE_SLEEPING] += lost.amount;
	life.status.waits += 5000;
	recorder_sample(life.recorder, lost);
	weigh(&life, (struct mark){ .lost_records = 2000 }, &outcome);
	assert_ok(spans_each(&outcome.profile, &VIEW_OF_EVERYTHING, count_waits, seen_and_lost));
	assert_near(seen_and_lost[0], 10000, 0.05);
	assert_near(seen_and_lost[0] + seen_and_lost[1], 15000, 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(estimates_are_unbiased_and_exact_waits_keep_their_lengths),
		cmocka_unit_test(two_windows_add_up_to_the_whole),
		cmocka_unit_test(a_few_samples_are_not_stretched_over_a_long_time),
		cmocka_unit_test(lost_samples_are_not_made_up_for_by_the_others),
		cmocka_unit_test(lost_waits_are_not_counted_under_the_stacks_that_were_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
