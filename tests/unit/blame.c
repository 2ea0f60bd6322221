/* Sites, and who holds up whom. */
#include "story.h"

TEST(a_site_has_the_figures_of_its_waits)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t thread = story_thread(&story, "writer");

	for (int i = 0; i < 9; i++)
		story_wait(&story, thread, "main;save" ON_DISK, 10 * i, 10 * i + 4,
			   (struct sample){ 0 });
	story_wait(&story, thread, "main;save" ON_DISK, 100, 150, (struct sample){ 0 });

	const struct site *site = story_end(&story, 200)->sites.items;

	assert_route(&story, &site->stack, "fsync < save < main");
	assert_int_equal(site->ns, MS(86));
	assert_int_equal(site->waits, 10);
	assert_int_equal(site->median_ns, MS(4));
	assert_int_equal(site->max_ns, MS(50));
}

TEST(a_chain_leads_through_two_locks_to_the_disk)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t first = story_thread(&story, "first"), second = story_thread(&story, "second");
	uint32_t third = story_thread(&story, "third");

	story_wait(&story, third, "flush" ON_DISK, 0, 80, (struct sample){ 0 });
	story_wait(&story, second, "inner" ON_MUTEX, 1, 81,
		   (struct sample){ .waker = story_waker(&story, third, "unlock_inner") });
	story_wait(&story, first, "outer" ON_MUTEX, 1, 82,
		   (struct sample){ .waker = story_waker(&story, second, "unlock_outer") });

	const struct site *site = story_end(&story, 100)->sites.items;

	assert_string_equal(site->waker, "second");
	assert_route(&story, &site->waker_stack, "unlock_outer");
	assert_int_equal(site->chain_length, 2);
	assert_int_equal(site->chain[1].reason, REASON_DISK);
	assert_route(&story, &site->chain[1].stack, "fsync < flush");
}

static const struct site *site_in(struct story *story, const char *function)
{
	vec_each(site, &story->report.findings.sites) {
		autofree char *text = report_route(&story->report, &site->stack);

		if (strstr(text, function))
			return site;
	}
	fail_msg("no site in %s", function);
	return NULL;
}

static double blamed(struct story *story, const struct causes *causes, const char *function)
{
	double share = 0, all = 0;

	vec_each(cause, &causes->largest) {
		autofree char *text = report_route(&story->report, &cause->stack);

		share += strstr(text, function) ? cause->share : 0;
		all += cause->share;
	}
	assert_true(all <= 1.000001);
	return share;
}

static uint32_t lock_named(struct story *story, const char *name)
{
	uint32_t text = recorder_string(story->recorder, name);

	return recorder_object(story->recorder,
			       (struct object){ OBJECT_LOCK, text, text, .pid = 1 });
}

static struct sample woken_by(struct story *story, uint32_t thread, uint32_t object)
{
	return (struct sample){ .waker = story_waker(story, thread, "unlock"), .object = object };
}

/* Each waiter is woken by the one before. With `lost`, that waiter's own wait has no record. */
static double blame_of_a_convoy(bool has_objects, uint32_t lost)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t lock = has_objects ? lock_named(&story, "table") : NO_OBJECT;

	story_wait(&story, story_thread(&story, "holder"), "rewrite" ON_TIMER, 10, 310,
		   (struct sample){ 0 });
	for (uint32_t i = 1; i <= 200; i++) {
		autofree char *name = xasprintf("worker-%u", i);
		double from_ms = 20 + (i * 7) % 20;

		story_wait(&story, story_thread(&story, name), "think" ON_TIMER, 0, from_ms,
			   (struct sample){ 0 });
		if (i != lost)
			story_wait(&story, i, "look_up" ON_MUTEX, from_ms, 310 + i * 0.01,
				   woken_by(&story, i - 1, lock));
	}
	story_end(&story, 400);

	const struct site *site = site_in(&story, "look_up");

	assert_string_equal(report_group(&story.report, site->group), "worker-*");
	assert_int_equal(site->threads, 200 - !!lost);
	assert_true(site_in(&story, "think")->harmless);
	assert_false(site_in(&story, "rewrite")->harmless);
	return blamed(&story, &site->causes, "rewrite");
}

TEST(a_convoy_is_blamed_on_its_holder)
{
	assert_true(blame_of_a_convoy(false, 0) > 0.99);
	assert_true(blame_of_a_convoy(true, 0) > 0.99);
	assert_true(blame_of_a_convoy(true, 5) > 0.99);
}

TEST(a_brief_wait_for_another_lock_does_not_shift_the_blame)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t waiter = story_thread(&story, "waiter"), holder = story_thread(&story, "holder");
	uint32_t other = story_thread(&story, "other");

	story_wait(&story, other, "doze" ON_TIMER, 0, 100, (struct sample){ 0 });
	story_run(&story, holder, "main;sort", 0, 100);
	story_wait(&story, holder, "log" ON_MUTEX, 100, 101,
		   woken_by(&story, other, lock_named(&story, "log")));
	story_wait(&story, waiter, "get" ON_MUTEX, 0, 101,
		   woken_by(&story, holder, lock_named(&story, "cache")));
	story_end(&story, 110);
	assert_true(blamed(&story, &site_in(&story, "get")->causes, "sort") > 0.98);
}

TEST(sampled_waits_are_followed_by_their_weights)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t waiter = story_thread(&story, "waiter"), holder = story_thread(&story, "holder");
	uint32_t store = story_thread(&story, "store"), outer = lock_named(&story, "outer");

	/*
	 * For 60 ms the holder waits for the store in steps of 0.1 ms, of which a tenth are kept.
	 */
	story_wait(&story, store, "flush" ON_DISK, 0, 60, (struct sample){ 0 });
	for (int i = 0; i < 60; i++) {
		struct sample wait = woken_by(&story, store, NO_OBJECT);

		wait.threshold_ns = MS(1);
		wait.flags = WAITED_DRAWN_BLOCKED;
		story_wait(&story, holder, "ask;anon_pipe_read_[k]", i, i + 0.1, wait);
	}
	story.statuses[holder].ns[STATE_SLEEPING] = MS(60);
	story_run(&story, holder, "main;sort", 60, 100);
	story_wait(&story, waiter, "get" ON_MUTEX, 0, 100, woken_by(&story, holder, outer));
	story_end(&story, 110);

	const struct causes *causes = &site_in(&story, "get")->causes;

	assert_true(causes->estimated);
	assert_float_equal(blamed(&story, causes, "flush"), 0.6, 0.02);
	assert_float_equal(blamed(&story, causes, "sort"), 0.4, 0.02);
}

TEST(callers_make_two_sites_only_if_they_wait_on_two_things)
{
	for (int locks = 1; locks <= 2; locks++) {
		cleanup(story_free) struct story story;

		story_begin(&story);

		uint32_t thread = story_thread(&story, "worker"), objects[2];

		for (int i = 0; i < 2; i++)
			objects[i] = recorder_object(
				story.recorder,
				(struct object){ OBJECT_LOCK, .name = recorder_string(
								      story.recorder,
								      i ? "lock#2" : "lock#1") });
		story_wait(&story, thread, "get;take" ON_MUTEX, 0, 10,
			   (struct sample){ .object = objects[0] });
		story_wait(&story, thread, "put;take" ON_MUTEX, 10, 90,
			   (struct sample){ .object = objects[locks - 1] });
		assert_int_equal(story_end(&story, 100)->sites.count, locks);
	}
}

TEST(a_deadlock_is_its_cycle_alone)
{
	static const uint32_t holder_tids[] = { 2, 3, 2, 1, 0 };
	cleanup(story_free) struct story story;

	story_begin(&story);
	for (size_t i = 0; i < ARRAY_SIZE(holder_tids); i++)
		story_wait(&story, story_thread(&story, "one"), "pay" ON_MUTEX, 0, 2000,
			   (struct sample){ .flags = WAITED_OPEN, .holder.tid = holder_tids[i] });

	const struct findings *findings = story_end(&story, 2000);

	assert_int_equal(findings->deadlocks.count, 1);
	assert_int_equal(findings->deadlocks.items[0].cycle.count, 2);
	assert_int_equal(findings->deadlocks.items[0].cycle.items[0].holder.tid, 3);
	assert_int_equal(findings->deadlocks.items[0].bystanders, 2);
	assert_int_equal(findings->stuck.items[0].threads, 5);
	assert_false(findings->stuck.items[0].deadlocked);
}

TEST(a_spell_is_a_stall_only_if_it_is_unusual)
{
	for (int usual_ms = 1; usual_ms <= 50; usual_ms *= 50) {
		cleanup(story_free) struct story story;
		double at_ms = 0;

		story_begin(&story);

		uint32_t thread = story_thread(&story, "loop");

		for (int turn = 0; turn < 10; turn++) {
			double end_ms = at_ms + 5 + (turn == 4 ? 200 : usual_ms);

			story_wait(&story, thread, "main" ON_TIMER, at_ms, at_ms + 5,
				   (struct sample){ 0 });
			story_run(&story, thread, turn == 4 ? "main;rehash" : "main;serve",
				  at_ms + 5, end_ms);
			at_ms = end_ms;
		}

		const struct findings *findings = story_end(&story, at_ms);

		assert_int_equal(findings->stalls.count, usual_ms == 1);
		vec_each(stall, &findings->stalls) {
			assert_int_equal(stall->length_ns, MS(200));
			assert_route(&story, &stall->stack, "rehash < main");
		}
	}
}

/* Wakers are drawn at random, so threads wake others while they are blocked themselves. */
TEST(any_recording_gives_a_path_as_long_as_its_thread)
{
	for (unsigned int seed = 1; seed <= 50; seed++) {
		cleanup(story_free) struct story story;
		unsigned int state = seed;

		story_begin(&story);

		uint32_t objects[] = { NO_OBJECT, lock_named(&story, "a"),
				       lock_named(&story, "b") };

		for (int i = 0; i < 6; i++)
			story_thread(&story, "one");
		for (uint32_t thread = 0; thread < story.threads; thread++) {
			for (int at_ms = 0, end_ms;
			     (end_ms = at_ms + 1 + rand_r(&state) % 20) < 200; at_ms = end_ms) {
				struct sample wait = woken_by(&story, rand_r(&state) % 6,
							      objects[rand_r(&state) % 3]);

				story_wait(&story, thread,
					   rand_r(&state) % 2 ? "f" ON_MUTEX : "g" ON_CONDITION,
					   at_ms, end_ms, wait);
			}
		}
		story.view.critical_path = true;
		story.view.threads.items = (const char *[]){ "1" };
		story.view.threads.count = 1;

		const struct findings *findings = story_end(&story, 200);

		assert_int_equal(findings->path.elapsed_ns, MS(200));
		assert_true(story.report.tally.total_ns <= MS(200.001));
		vec_each(site, &findings->sites)
			blamed(&story, &site->causes, "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_site_has_the_figures_of_its_waits),
		cmocka_unit_test(a_chain_leads_through_two_locks_to_the_disk),
		cmocka_unit_test(a_convoy_is_blamed_on_its_holder),
		cmocka_unit_test(a_brief_wait_for_another_lock_does_not_shift_the_blame),
		cmocka_unit_test(sampled_waits_are_followed_by_their_weights),
		cmocka_unit_test(callers_make_two_sites_only_if_they_wait_on_two_things),
		cmocka_unit_test(a_deadlock_is_its_cycle_alone),
		cmocka_unit_test(a_spell_is_a_stall_only_if_it_is_unusual),
		cmocka_unit_test(any_recording_gives_a_path_as_long_as_its_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
