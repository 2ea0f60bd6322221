/* Each kind of evidence for idle time, with names that give nothing away. */
#include "story.h"

#define ON_EPOLL IN_LIBC("epoll_wait") ";ep_poll_[k]"
#define ON_RECV IN_LIBC("recv") ";sk_wait_data_[k]"
#define ON_SEMAPHORE IN_LIBC("sem_wait") ";futex_wait_[k]"
#define ON_PYTHON_LOCK ";_PyEval_EvalFrameDefault;PyThread_acquire_lock_timed" ON_SEMAPHORE
#define WORKERS 4
#define STILL_OPEN ((struct sample){ .flags = WAITED_OPEN })

static uint32_t object(struct story *story, enum object_kind kind, const char *name)
{
	return recorder_object(
		story->recorder,
		(struct object){ kind, recorder_string(story->recorder, name), 0, 0, false });
}

static struct sample woken_by(struct story *story, uint32_t thread)
{
	return (struct sample){ .waker = story_waker(story, thread, "give;futex_wake_[k]") };
}

/* Threads 0 to WORKERS - 1 are the workers. Returns another. */
static uint32_t begin_with_workers(struct story *story)
{
	story_begin(story);
	for (int i = 0; i < WORKERS; i++)
		story_thread(story, "app");
	return story_thread(story, "app");
}

static const struct site *assert_verdict(struct story *story, const char *function, bool idle,
					 enum evidence why)
{
	vec_each(site, &story->report.findings.sites) {
		autofree char *route = report_route(&story->report, &site->stack);

		if (!strstr(route, function))
			continue;
		if (site->idle != idle || site->why != why)
			fail_msg("%s: idle %d by %s", route, site->idle, evidence_name(site->why));
		return site;
	}
	fail_msg("no site has %s", function);
	return NULL;
}

TEST(the_object_decides_whichever_call_waits)
{
	static const struct {
		const char *stack;
		enum object_kind kind;
		uint32_t flags;
		bool idle;
	} cases[] = {
		{ "one" ON_EPOLL, OBJECT_PEER, 0, false },
		{ "one" ON_EPOLL, OBJECT_PEER, WAITED_OPEN, false },
		{ "one" ON_EPOLL, OBJECT_PEER, WAITED_TIMED_OUT, false },
		{ "one" ON_EPOLL, OBJECT_LISTENER, 0, true },
		{ "one" ON_RECV, OBJECT_CLIENT, 0, true },
		{ "one" ON_EPOLL, OBJECT_CLIENT, WAITED_TO_WRITE, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;

		story_begin(&story);
		story_wait(&story, story_thread(&story, "app"), cases[i].stack, 0, 100,
			   (struct sample){ .flags = cases[i].flags,
					    .object = object(&story, cases[i].kind, "a:1") });
		story_end(&story, 100);
		assert_verdict(&story, "one", cases[i].idle, EVIDENCE_OBJECT);
	}
}

TEST(what_the_disk_ends_is_a_wait_for_the_disk)
{
	static const char *const wakers[] = { "blk_update_request_[k]", "io_wq_worker_[k]" };

	for (size_t i = 0; i < ARRAY_SIZE(wakers); i++) {
		cleanup(story_free) struct story story;

		story_begin(&story);
		story_wait(&story, story_thread(&story, "app"), "one;io_cqring_wait_[k]", 0, 90,
			   (struct sample){ .waker = story_waker(&story, NO_THREAD, wakers[i]) });
		story_end(&story, 100);
		assert_int_equal(assert_verdict(&story, "one", false, EVIDENCE_WAKER)->reason,
				 REASON_DISK);
	}
}

TEST(a_wait_that_forks_off_deeper_than_home_is_real)
{
	cleanup(story_free) struct story story;

	begin_with_workers(&story);
	story_wait(&story, 0, "start+1;loop+1;one" ON_CONDITION, 0, 100, STILL_OPEN);
	story_wait(&story, 1, "start+1;loop+2;work;two" ON_CONDITION, 0, 100, STILL_OPEN);
	story_wait(&story, 2, "start+1;other;deep;deeper;three" ON_CONDITION, 0, 100, STILL_OPEN);
	story_end(&story, 100);
	assert_verdict(&story, "one", true, EVIDENCE_NAME);
	assert_verdict(&story, "two", false, EVIDENCE_PLACE);
	assert_verdict(&story, "three", true, EVIDENCE_NAME);
}

TEST(a_wait_at_the_start_is_no_home)
{
	cleanup(story_free) struct story story;
	uint32_t boss = begin_with_workers(&story);

	story_wait(&story, 0, "loop+1" ON_CONDITION, 0, 10, woken_by(&story, boss));
	story_wait(&story, 0, "loop+2;one" ON_CONDITION, 10, 100, STILL_OPEN);
	story_end(&story, 100);
	assert_verdict(&story, "one", true, EVIDENCE_NAME);
}

/* The job queue is the deeper of the two, so the place would mislead. */
TEST(what_its_waiters_give_back_is_scarce_and_what_others_bring_is_work)
{
	cleanup(story_free) struct story story;
	uint32_t feeder = begin_with_workers(&story);

	for (int at = 0; at < 1000; at += 200) {
		for (uint32_t i = 0; i < WORKERS; i++)
			story_wait(&story, i, "loop+1;deep;one" ON_SEMAPHORE, at, at + 100,
				   woken_by(&story, feeder));
		for (uint32_t i = 1; i < WORKERS; i++)
			story_wait(&story, i, "loop+2;two" ON_SEMAPHORE, at + 100,
				   at + 100 + 20 * i, woken_by(&story, i - 1));
	}
	story_end(&story, 1000);
	assert_verdict(&story, "one", true, EVIDENCE_REFILL);
	assert_verdict(&story, "two", false, EVIDENCE_REFILL);
}

TEST(workers_that_wake_one_another_in_a_cascade_are_idle)
{
	cleanup(story_free) struct story story;
	uint32_t feeder = begin_with_workers(&story);

	for (int at = 0; at < 1000; at += 100)
		for (uint32_t i = 0; i < WORKERS; i++)
			story_wait(&story, i, "loop;one" ON_CONDITION, at, at + 50 + 0.1 * i,
				   woken_by(&story, i ? i - 1 : feeder));
	story_end(&story, 1000);
	assert_verdict(&story, "one", true, EVIDENCE_REFILL);
}

TEST(workers_that_share_a_receiver_under_a_lock_are_idle)
{
	cleanup(story_free) struct story story;

	begin_with_workers(&story);
	story_wait(&story, 0, "loop+2;std::sync::mpsc::Receiver<T>::recv;futex_wait_[k]", 0, 2000,
		   STILL_OPEN);
	for (uint32_t i = 1; i < WORKERS; i++)
		story_wait(&story, i, "loop+1" ON_MUTEX, 0, 2000, STILL_OPEN);
	assert_int_equal(story_end(&story, 2000)->stuck.count, 0);
	assert_verdict(&story, "pthread_mutex_lock", true, EVIDENCE_PLACE);
}

TEST(python_threads_are_spare_unless_they_share_a_lock)
{
	for (int shared = 0; shared < 2; shared++) {
		cleanup(story_free) struct story story;
		struct sample wait = STILL_OPEN;

		begin_with_workers(&story);
		for (uint32_t i = 0; i < WORKERS; i++) {
			if (!shared || !i)
				wait.object =
					object(&story, OBJECT_LOCK, (char[]){ (char)('a' + i), 0 });
			story_wait(&story, i, "one" ON_PYTHON_LOCK, 0, 2000, wait);
		}
		assert_int_equal(story_end(&story, 2000)->stuck.count, shared);
		assert_verdict(&story, "one", !shared, shared ? EVIDENCE_NONE : EVIDENCE_REFILL);
	}
}

TEST(the_users_word_comes_first_and_the_object_before_the_innermost_frame)
{
	cleanup(story_free) struct story story;

	begin_with_workers(&story);
	vec_push(&story.view.idle, "[::1]:80");
	vec_push(&story.view.idle, "Job.on?");
	vec_push(&story.view.idle, "absent");
	vec_push(&story.view.not_idle, "ma*");
	story_wait(&story, 0, "main;Job.one (a.py)_[j]" ON_MUTEX, 0, 100, STILL_OPEN);
	story_wait(&story, 1, "main;two" ON_CONDITION, 0, 100, STILL_OPEN);
	story_wait(&story, 2, "main;three" ON_RECV, 0, 100,
		   (struct sample){ .object = object(&story, OBJECT_PEER, "[::1]:80") });
	story_end(&story, 100);
	assert_verdict(&story, "one", true, EVIDENCE_USER);
	assert_verdict(&story, "two", false, EVIDENCE_USER);
	assert_verdict(&story, "three", true, EVIDENCE_USER);
	assert_int_equal(story.report.judge.rulings.unmatched.count, 1);
	vec_free(&story.view.idle);
	vec_free(&story.view.not_idle);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_object_decides_whichever_call_waits),
		cmocka_unit_test(what_the_disk_ends_is_a_wait_for_the_disk),
		cmocka_unit_test(a_wait_that_forks_off_deeper_than_home_is_real),
		cmocka_unit_test(a_wait_at_the_start_is_no_home),
		cmocka_unit_test(
			what_its_waiters_give_back_is_scarce_and_what_others_bring_is_work),
		cmocka_unit_test(workers_that_wake_one_another_in_a_cascade_are_idle),
		cmocka_unit_test(workers_that_share_a_receiver_under_a_lock_are_idle),
		cmocka_unit_test(python_threads_are_spare_unless_they_share_a_lock),
		cmocka_unit_test(
			the_users_word_comes_first_and_the_object_before_the_innermost_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
