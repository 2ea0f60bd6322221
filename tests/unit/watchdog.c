/* A thread that waits has hung; one that computes, or has nothing to do, has not. */
#include "collect/watchdog.h"

#include <unistd.h>

#include "support.h"

#define PATIENCE_NS NS_PER_S
#define LOOK_NS (100 * NS_PER_MS)

static struct watchdog watchdog;
static uint64_t now_ns;

/* Returns whether the thread seems hung after that long with these counts of jobs. */
static bool watch_for(uint64_t duration_ns, uint64_t given, uint64_t done)
{
	for (uint64_t end_ns = now_ns + duration_ns; now_ns < end_ns;)
		watchdog_look(&watchdog, now_ns += LOOK_NS, given, done);
	return watchdog_has_hung(&watchdog, PATIENCE_NS);
}

static void *wait_for_ever(void *argument)
{
	pause();
	return argument;
}

TEST(a_blocked_thread_has_hung_until_it_finishes_a_job)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
	watchdog_init(&watchdog, thread);
	assert_false(watch_for(10 * PATIENCE_NS, 1, 1));
	assert_false(watch_for(PATIENCE_NS / 2, 3, 1));
	/* The thread may still have been starting. */
	for (int tries = 0; tries < 20 && !watch_for(2 * PATIENCE_NS, 3, 1); tries++)
		usleep(10000);
	assert_true(watchdog_has_hung(&watchdog, PATIENCE_NS));
	assert_false(watch_for(LOOK_NS, 3, 2));

	/* All of offcpu was stopped for an hour. */
	now_ns += 3600 * NS_PER_S;
	assert_false(watch_for(LOOK_NS, 3, 2));
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

TEST(a_running_thread_gets_a_minute_for_one_job)
{
	watchdog_init(&watchdog, pthread_self());
	assert_false(watch_for(59 * NS_PER_S, 1, 0));
	assert_true(watch_for(2 * NS_PER_S, 1, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_blocked_thread_has_hung_until_it_finishes_a_job),
		cmocka_unit_test(a_running_thread_gets_a_minute_for_one_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
