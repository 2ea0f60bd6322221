/* Waits that time out and begin again, the GIL's holder, and blocked event loops. */
#include "story.h"

#define FOR_GIL "answer (a.py)_[j];take_gil" ON_CONDITION
#define FOR_MONITOR "A.f_[j];ObjectMonitor::enter" ON_CONDITION

static const struct sample timed_out = { .waker.kind = WAKER_INTERRUPT, .waker.thread = NO_THREAD };

static const struct site *site_for(const struct findings *findings, enum reason reason)
{
	vec_each(site, &findings->sites)
		if (site->reason == reason)
			return site;
	fail_msg("no site has the reason %s", reason_name(reason));
	return NULL;
}

TEST(a_thread_that_keeps_trying_for_a_lock_is_stuck)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t thread = story_thread(&story, "one");

	story_wait(&story, thread, FOR_MONITOR ";schedule_[k]", 0, 700, timed_out);
	story_wait(&story, thread, FOR_MONITOR ";schedule_[k]", 700.1, 1700, timed_out);
	story_wait(&story, thread, FOR_MONITOR, 1700.1, 2000,
		   (struct sample){ .flags = WAITED_OPEN });

	const struct findings *findings = story_end(&story, 2000);

	assert_int_equal(findings->stuck.count, 1);
	assert_true(findings->stuck.items[0].throughout);
	assert_int_equal(findings->sites.items[0].waits, 1);
}

TEST(attempts_with_work_in_between_stay_apart)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t thread = story_thread(&story, "one");

	story_wait(&story, thread, FOR_MONITOR, 0, 40, timed_out);
	story_wait(&story, thread, FOR_MONITOR, 42, 80, timed_out);
	assert_int_equal(story_end(&story, 100)->sites.items[0].waits, 2);
}

/* The hog and a thread that computes without the GIL both run. Only the hog ever releases it. */
static void tell_of_gil(struct story *story, bool release_is_seen)
{
	story_begin(story);

	uint32_t waiter = story_thread(story, "waiter"), hog = story_thread(story, "hog");

	story_run(story, hog, "report (a.py)_[j]", 0, 200);
	story_run(story, story_thread(story, "free"), "deflate", 0, 200);
	for (int i = 0; i < 9; i++)
		story_wait(story, waiter, FOR_GIL, 20 * i, 20 * i + 15, timed_out);
	if (release_is_seen)
		story_wait(story, waiter, FOR_GIL, 190, 191,
			   (struct sample){ .waker = story_waker(story, hog, "drop_gil") });
}

TEST(timeouts_on_the_gil_are_blamed_on_the_thread_that_releases_it)
{
	cleanup(story_free) struct story story;

	tell_of_gil(&story, true);

	const struct site *site = site_for(story_end(&story, 200), REASON_GIL);

	assert_route(&story, &site->causes.largest.items[0].stack, "report (a.py)");
	assert_true(site->causes.largest.items[0].share > 0.9);
}

TEST(the_gils_holder_is_not_guessed)
{
	cleanup(story_free) struct story story;

	tell_of_gil(&story, false);

	const struct site *site = site_for(story_end(&story, 200), REASON_GIL);

	vec_each(cause, &site->causes.largest)
		assert_true(cause->is_self);
}

TEST(a_sleep_matters_if_it_blocks_an_event_loop)
{
	static const char *const stacks[] = {
		"f (a.py)_[j]" ON_TIMER,
		"Handle._run (events.py)_[j];f (a.py)_[j]" ON_TIMER,
	};

	for (size_t in_loop = 0; in_loop < ARRAY_SIZE(stacks); in_loop++) {
		cleanup(story_free) struct story story;
		const struct site *site =
			story_of_one_wait(&story, stacks[in_loop], (struct sample){ 0 });

		assert_int_equal(site->blocks_loop, in_loop);
		assert_int_equal(site->harmless, !in_loop);
		assert_int_equal(story.report.findings.stalls.count, in_loop);
	}
}

TEST(a_sleep_under_a_request_handler_holds_up_a_client)
{
	cleanup(story_free) struct story story;
	const char *stack = "jakarta.servlet.http.HttpServlet.service_[j];A.f_[j]" ON_TIMER;

	assert_false(story_of_one_wait(&story, stack, (struct sample){ 0 })->harmless);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_keeps_trying_for_a_lock_is_stuck),
		cmocka_unit_test(attempts_with_work_in_between_stay_apart),
		cmocka_unit_test(timeouts_on_the_gil_are_blamed_on_the_thread_that_releases_it),
		cmocka_unit_test(the_gils_holder_is_not_guessed),
		cmocka_unit_test(a_sleep_matters_if_it_blocks_an_event_loop),
		cmocka_unit_test(a_sleep_under_a_request_handler_holds_up_a_client),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
