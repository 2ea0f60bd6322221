/* What the names in a stack say: the reason for a wait, whether it is idle, and its trail. */
#include "story.h"

#define ON_PYTHON_LOCK ";PyThread_acquire_lock_timed" IN_LIBC("sem_wait") ";futex_wait_[k]"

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
		{ "main;handle_mm_fault_[k];try_to_free_mem_cgroup_pages_[k];io_schedule_[k]",
		  "memory" },
		{ "main;__mem_cgroup_handle_over_high_[k]", "memory" },
		{ "main;fuse_file_read_iter_[k];request_wait_answer_[k]", "disk" },
		{ "main;do_io_getevents_[k];read_events_[k]", "poll" },
		{ "main;__do_semtimedop_[k]", "futex" },
		{ "f;take_gil" ON_CONDITION, "GIL" },
		{ "take_gil (a.py)_[j]" ON_CONDITION, "futex" },
		{ "f;PyEval_RestoreThread;_PyParkingLot_Park;futex_wait_[k]", "futex" },
		{ "f;time_sleep;do_select_[k]", "timer" },
		{ "f;JVM_Sleep" ON_CONDITION, "timer" },
		{ "f;JVM_Sleep;SafepointSynchronize::block;futex_wait_[k]", "JVM-pause" },
		{ "f;VMThread::execute;Monitor::wait" ON_CONDITION, "JVM-pause" },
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
		{ "f;<std::sys::sync::Mutex<T>>::lock_contended;futex_wait_[k]", .lock = true },
		{ "f;<std::sync::mpsc::Receiver<a::B>>::recv;futex_wait_[k]", .idle = true },
		{ "f;std::sync::mpmc::array::Channel<T>::send;futex_wait_[k]", .idle = false },
		{ "f" ON_CONDITION ";__syscall_cancel_arch", .idle = true },
		{ "f;__pthread_cond_timedwait;__timedwait_cp;futex_wait_[k]", .idle = true },
		{ "f;__pthread_mutex_timedlock;__timedwait;futex_wait_[k]", .lock = true },
		{ "f;absl::v1::Mutex::LockSlow;futex_wait_[k]", .lock = true },
		{ "f;absl::v1::Mutex::LockWhen;absl::v1::Mutex::LockSlow;futex_wait_[k]",
		  .idle = true },
		{ "f;do_io_getevents_[k]", .idle = true },
		{ "io_sq_thread_[k]", .idle = true },
		{ "f;fuse_dev_do_read_[k]", .idle = true },
		{ "pthread_mutex_demo (a.py)_[j];take_lock_[j]" ON_CONDITION, .idle = true },
		{ "java.util.concurrent.ThreadPoolExecutor.getTask_[j];Unsafe_Park" ON_CONDITION,
		  .idle = true },
		{ "f;Unsafe_Park" ON_CONDITION, .idle = false },
		{ "A.f_[j];java.lang.Object.wait_[j];JVM_MonitorWait" ON_CONDITION, .idle = false },
		{ "java.util.TimerThread.mainLoop_[j];java.lang.Object.wait_[j];JVM_MonitorWait" ON_CONDITION,
		  .idle = true },
		{ "java.util.TimerThread.mainLoop_[j];A.run_[j];java.lang.Object.wait_[j];JVM_MonitorWait" ON_CONDITION,
		  .idle = false },
		{ "ServiceThread::service_thread_entry;SafepointSynchronize::block;futex_wait_[k]",
		  .idle = true },
		{ "_worker (thread.py)_[j]" ON_PYTHON_LOCK, .idle = true },
		{ "_worker (thread.py)_[j];f (a.py)_[j]" ON_PYTHON_LOCK, .lock = true },
		{ "f (a.py)_[j];Condition.wait (threading.py)_[j]" ON_PYTHON_LOCK, .idle = true },
		{ "_WorkItem.run (thread.py)_[j];Condition.wait (threading.py)_[j]" ON_PYTHON_LOCK,
		  .idle = false },
		{ "_WorkItem.run (thread.py)_[j];Queue.get (queue.py)_[j];Condition.wait (threading.py)_[j]" ON_PYTHON_LOCK,
		  .idle = true },
		{ "Queue.get (queue.py)_[j];Condition.wait (threading.py)_[j];take_gil" ON_CONDITION,
		  .lock = true },
		{ "f;g@/lib/_queue.cpython-311.so;PyThread_acquire_lock_timed;futex_wait_[k]",
		  .idle = true },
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
		{ "JavaMain@/jdk/libjli.so;A.f_[j];java.lang.Thread.sleep_[j];JVM_Sleep@/jdk/libjvm.so" ON_TIMER,
		  "java.lang.Thread.sleep < A.f" },
		{ "A.f_[j];A$$Lambda.run_[j];java.util.concurrent.locks.ReentrantLock.lock_[j];"
		  "java.util.concurrent.locks.LockSupport.park_[j];jdk.internal.misc.Unsafe.park_[j]" ON_CONDITION,
		  "java.util.concurrent.locks.ReentrantLock.lock < A.f" },
		{ "f (a.py)_[j];Queue.get (queue.py)_[j];Condition.wait (threading.py)_[j]" ON_PYTHON_LOCK,
		  "Queue.get (queue.py) < f (a.py)" },
		{ "A.f_[j];com.zaxxer.P.borrow_[j];java.Q.take_[j];java.C.await_[j]" ON_CONDITION,
		  "java.Q.take < com.zaxxer.P.borrow < A.f" },
		{ "VMThread::run@/jdk/libjvm.so" ON_TIMER, "nanosleep < VMThread::run" },
		{ "kthread_[k];kswapd_[k];schedule_[k]", "kswapd < kthread" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(story_free) struct story story;

		assert_route(&story,
			     &story_of_one_wait(&story, cases[i][0], (struct sample){ 0 })->stack,
			     cases[i][1]);
	}
}

/* The kernel has functions with the same names as a program's. */
TEST(a_route_never_has_kernel_frames_as_callers_of_user_frames)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t thread = story_thread(&story, "one");

	story_run(&story, thread, "main;memset", 0, 20);
	story_run(&story, thread, "ksys_read_[k];vfs_read_[k];memset_[k]", 20, 60);

	const struct findings *findings = story_end(&story, 60);

	assert_int_equal(findings->running.count, 2);
	assert_route(&story, &findings->running.items[0].stack, "memset < vfs_read < ksys_read");
	assert_route(&story, &findings->running.items[1].stack, "memset < main");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_route_never_has_kernel_frames_as_callers_of_user_frames),
		cmocka_unit_test(the_kernel_frames_give_the_reason),
		cmocka_unit_test(waits_for_work_are_idle_and_locks_never_are),
		cmocka_unit_test(
			a_trail_has_the_call_that_waited_and_reaches_the_programs_own_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
