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

#define IN_CALLBACK "Handle._run (events.py)_[j];report (a.py)_[j]"

TEST(callbacks_that_run_for_long_block_the_loop_however_usual_that_is)
{
	for (int length_ms = 30; length_ms <= 90; length_ms += 60) {
		cleanup(story_free) struct story story;

		story_begin(&story);

		uint32_t loop = story_thread(&story, "loop");

		for (int at = 0; at < 400; at += 100) {
			story_wait(&story, loop, "select;ep_poll_[k]", at, at + 100 - length_ms,
				   timed_out);
			story_run(&story, loop, IN_CALLBACK, at + 100 - length_ms, at + 85);
			story_wait(&story, loop, IN_CALLBACK ON_MUTEX, at + 85, at + 90, timed_out);
			story_run(&story, loop, IN_CALLBACK, at + 90, at + 100);
		}

		const struct stall *longest = story_end(&story, 400)->stalls.items;

		assert_true(longest->blocks_loop);
		assert_int_equal(longest->reason, length_ms == 90 ? REASON_NONE : REASON_FUTEX);
		assert_int_equal(longest->length_ns, length_ms == 90 ? MS(90) : MS(5));
	}
}

TEST(a_lone_truncated_sample_does_not_split_a_stall)
{
	static const struct {
		const char *stack;
		int length_ms;
		size_t stalls;
	} middles[] = { { MARKER_TRUNCATED ";compile", 5, 1 },
			{ MARKER_TRUNCATED ";compile", 80, 2 },
			{ "main;compile", 5, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(middles); i++) {
		cleanup(story_free) struct story story;

		story_begin(&story);

		uint32_t loop = story_thread(&story, "loop");

		story_wait(&story, loop, "select;ep_poll_[k]", 0, 100, timed_out);
		story_run(&story, loop, IN_CALLBACK, 100, 200);
		story_run(&story, loop, middles[i].stack, 200, 200 + middles[i].length_ms);
		story_run(&story, loop, IN_CALLBACK, 200 + middles[i].length_ms, 350);
		story_wait(&story, loop, "select;ep_poll_[k]", 350, 400, timed_out);
		assert_int_equal(story_end(&story, 400)->stalls.count, middles[i].stalls);
	}
}

TEST(the_idle_line_names_the_largest_sites)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t brief = story_thread(&story, "brief");

	for (int at = 0; at < 10; at += 2)
		story_wait(&story, brief, "A.main_[j]" ON_CONDITION, at, at + 1, timed_out);
	story_wait(&story, story_thread(&story, "second"), "g" ON_CONDITION, 0, 800, timed_out);
	story_wait(&story, story_thread(&story, "first"), "f" ON_CONDITION, 0, 900, timed_out);
	story_end(&story, 1000);

	autofree char *text = story_summary(&story);
	const char *line = strstr(text, "Idle:");

	assert_non_null(strstr(line, "work: first"));
	assert_non_null(strstr(line, "second"));
	assert_null(strstr(line, "brief"));
}

TEST(a_futex_is_called_what_it_stands_for)
{
	static const char *const cases[][3] = {
		{ "f" ON_MUTEX, "lock#5", "one waits for lock#5" },
		{ "f" ON_MUTEX, "cache", "one waits for the lock cache" },
		{ "java.util.concurrent.FutureTask.run_[j];A.f_[j];"
		  "java.util.concurrent.FutureTask.get_[j];Unsafe_Park@/lib/libjvm.so" ON_CONDITION,
		  "lock#5", "one waits for a result or its turn" },
		{ "Handle._run (events.py)_[j];f (a.py)_[j];Queue.get (queue.py)_[j];"
		  "Condition.wait (threading.py)_[j]" ON_CONDITION,
		  "lock#5", "one waits to take from a queue" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;

		story_begin(&story);

		struct object lock = { OBJECT_LOCK,
				       .name = recorder_string(story.recorder, cases[i][1]) };

		story_wait(&story, story_thread(&story, "one"), cases[i][0], 10, 90,
			   (struct sample){ .object = recorder_object(story.recorder, lock) });
		story_end(&story, 100);

		autofree char *text = story_summary(&story);

		if (!strstr(text, cases[i][2]))
			fail_msg("%s", text);
	}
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
		cmocka_unit_test(callbacks_that_run_for_long_block_the_loop_however_usual_that_is),
		cmocka_unit_test(a_lone_truncated_sample_does_not_split_a_stall),
		cmocka_unit_test(the_idle_line_names_the_largest_sites),
		cmocka_unit_test(a_futex_is_called_what_it_stands_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
