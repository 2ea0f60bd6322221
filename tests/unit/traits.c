/* What the names in a stack say: the reason for a wait, whether it is idle, and its trail. */
#include "story.h"

TEST(the_kernel_frames_give_the_reason)
{
	static const char *const cases[][2] = {
		{ "main" ON_MUTEX, "futex" },
		{ "main" ON_TIMER, "timer" },
		{ "main;do_sys_poll_[k];tcp_poll_[k]", "poll" },
		{ "main;ksys_read_[k];anon_pipe_read_[k]", "pipe" },
		{ "main;handle_mm_fault_[k];filemap_fault_[k];io_schedule_[k]", "page-fault" },
		{ "main;ext4_file_write_iter_[k];rwsem_down_write_slowpath_[k]", "kernel-lock" },
		{ "main;futex_wait", "other" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;
		const struct site *site =
			story_of_one_wait(&story, cases[i][0], (struct sample){ 0 });

		assert_string_equal(reason_name(site->reason), cases[i][1]);
	}
}

TEST(waits_for_work_are_idle_and_locks_never_are)
{
	static const struct {
		const char *stack;
		bool idle, lock;
	} cases[] = {
		{ "worker" ON_CONDITION, .idle = true },
		{ "serve;__sys_accept4_[k]", .idle = true },
		{ "loop;ep_poll_[k]", .idle = true },
		{ "worker" ON_MUTEX, .lock = true },
		{ "runtime.sysmon;runtime.lock2;futex_wait_[k]", .lock = true },
		{ "main" ON_DISK, .idle = false },
		{ "main;PQgetResult;do_sys_poll_[k]", .idle = false },
		{ "queue<std::mutex>::pop" ON_CONDITION, .idle = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;
		const struct site *site =
			story_of_one_wait(&story, cases[i].stack, (struct sample){ 0 });

		if (site->idle != cases[i].idle || site->lock != cases[i].lock)
			fail_msg("%s: idle %d, lock %d", cases[i].stack, site->idle, site->lock);
	}
}

TEST(a_trail_has_the_call_that_waited_and_reaches_the_programs_own_code)
{
	static const char *const cases[][2] = {
		{ "_start;main;get" IN_LIBC("usleep") ON_TIMER, "usleep < get < main" },
		{ "main;boost::a;boost::b;boost::c;boost::d;boost::e" ON_TIMER,
		  "nanosleep < boost::e < boost::b < boost::a < main" },
		{ "main;std::invoke;work" ON_TIMER, "nanosleep < work < main" },
		{ "kthread_[k];kswapd_[k];schedule_[k]", "kswapd < kthread" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;

		assert_route(&story,
			     &story_of_one_wait(&story, cases[i][0], (struct sample){ 0 })->stack,
			     cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernel_frames_give_the_reason),
		cmocka_unit_test(waits_for_work_are_idle_and_locks_never_are),
		cmocka_unit_test(
			a_trail_has_the_call_that_waited_and_reaches_the_programs_own_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
