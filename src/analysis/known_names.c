#include "analysis/known_names.h"

#include <string.h>

#include "base/pattern.h"
#include "base/text.h"

struct name_rule {
	unsigned int value;
	const char *patterns;
};

/* clang-format off */

/* By kernel frames. The first row that any frame matches gives the reason. */
static const struct name_rule reasons[] = {
	{ REASON_MEMORY,	"try_to_free_pages try_to_free_mem_cgroup_pages reclaim_throttle "
				"throttle_direct_reclaim *mem_cgroup_handle_over_high mem_cgroup_oom* "
				"__alloc_pages_direct_* try_to_compact_pages out_of_memory" },
	{ REASON_FUTEX,		"futex_lock_pi futex_wait_requeue_pi" },
	{ REASON_KERNEL_LOCK,	"rwsem_down_* __mutex_lock* mutex_lock* rt_mutex_* down_read* "
				"down_write* __down* percpu_rwsem_wait __lock_sock" },
	{ REASON_PAGE_FAULT,	"handle_mm_fault do_user_addr_fault do_page_fault do_mem_abort" },
	{ REASON_FUTEX,		"futex_wait* do_futex *_sys_futex* *do_semtimedop" },
	{ REASON_FILE_LOCK,	"*_sys_flock fcntl_setlk* locks_lock_inode_wait __break_lease" },
	{ REASON_POLL,		"ep_poll do_epoll_wait do_sys_poll do_select core_sys_select "
				"io_cqring_wait* read_events *_getevents *_io_pgetevents" },
	{ REASON_DISK,		"io_schedule* *_fsync *_sys_fdatasync ksys_sync vfs_fsync* jbd2_* "
				"folio_wait_* wait_on_page_* submit_bio_wait blk_* "
				"balance_dirty_pages* ext4_* xfs_* btrfs_* filemap_* "
				"request_wait_answer *fuse_simple_request fuse_get_req" },
	{ REASON_NETWORK,	"sk_wait_data sk_stream_wait_* tcp_* inet_* unix_* sock_* do_accept "
				"__sys_accept* __sys_connect __sys_recv* __sys_send* "
				"__skb_wait_for_more_packets rpc_wait_bit_killable" },
	{ REASON_PIPE,		"*pipe_read *pipe_write pipe_wait_* fifo_open eventfd_read "
				"do_msgrcv do_msgsnd do_mq_timed*" },
	{ REASON_CHILD,		"do_wait kernel_wait* kernel_clone" },
	{ REASON_SIGNAL,	"*_sys_pause *sigsuspend *sigtimedwait signalfd_*" },
	{ REASON_TIMER,		"*nanosleep timerfd_read* msleep* usleep_range*" },
	/* The function that waits may be inlined into the system call. */
	{ REASON_POLL,		"*_sys_io_uring_enter" },
};

static const struct name_rule kernel[] = {
	{ TRAIT_EVENT_LOOP,	"ep_poll do_epoll_wait" },
	{ TRAIT_COMPLETIONS,	"io_cqring_wait* *_sys_io_uring_enter read_events *_getevents "
				"*_io_pgetevents" },
	{ TRAIT_LISTENING,	"do_accept __sys_accept* n_tty_read inotify_read fanotify_read "
				"fuse_dev_read fuse_dev_do_read fuse_dev_splice_read" },
	{ TRAIT_QUEUE,		"do_msgrcv do_mq_timedreceive" },
	{ TRAIT_REQUEST,	"*pipe_write do_msgsnd do_mq_timedsend sk_stream_wait_* __sys_connect "
				"sock_alloc_send_pskb" },
	{ TRAIT_KERNEL_THREAD,	"kthread kthreadd io_wq_worker io_sq_thread vhost_task_fn" },
	{ TRAIT_SIGNALLING,	"*_sys_kill *_sys_tgkill" },
	{ TRAIT_INTERRUPTING,	"complete_signal zap_other_threads zap_process" },
	{ TRAIT_EXITING,	"mm_release" },
	{ TRAIT_SOCKET_DATA,	"sock_def_readable sk_stream_write_space unix_write_space" },
	{ TRAIT_CONNECTING,	"unix_stream_connect tcp_child_process" },
	{ TRAIT_DISK_DONE,	"bio_endio blk_update_request blk_mq_end_request* aio_complete_rw "
				"io_complete_rw* iomap_dio_bio_end_io iomap_dio_complete_work "
				"blkdev_bio_end_io* folio_end_read io_async_buf_func" },
	{ TRAIT_IO_WORKER,	"io_wq_worker" },
};

/* Compiled code, by plain names. */
static const struct name_rule native[] = {
	/* Any program. */
	{ TRAIT_LOCK,		"lock lock_* *_lock *_lock_* *::lock* *Lock* *mutex* *Mutex*" },
	{ TRAIT_RELEASING,	"*unlock* *Unlock*" },

	/* glibc and musl. Both put underscores before the names of their inner functions. */
	{ TRAIT_MUTEX,		"*pthread_mutex_* *pthread_rwlock_* __lll_lock_wait* __lock mtx_lock "
				"mtx_timedlock" },
	{ TRAIT_CONDITION,	"*pthread_cond_* cnd_wait cnd_timedwait" },
	{ TRAIT_SEMAPHORE,	"sem_wait sem_timedwait sem_clockwait __new_sem_wait*" },
	{ TRAIT_JOIN,		"*pthread_join *pthread_clockjoin* *pthread_timedjoin* thrd_join" },
	{ TRAIT_REQUEST,	"*pthread_barrier_wait *pthread_once* getaddrinfo" },

	/* C++, Abseil and Folly. */
	{ TRAIT_MUTEX,		"*::Mutex::LockSlow* *::SpinLock::SlowLock" },
	{ TRAIT_GUARD,		"*::Mutex::Await* *::Mutex::LockWhen* *::CondVar::Wait* "
				"std::condition_variable_any::wait*" },
	{ TRAIT_SEMAPHORE,	"std::counting_semaphore::* folly::detail::LifoSemBase::*" },
	{ TRAIT_JOIN,		"std::thread::join" },
	{ TRAIT_REQUEST,	"std::future::* std::shared_future::* std::__basic_future::* "
				"std::__future_base::_State_baseV2::wait* std::__atomic_futex_unsigned* "
				"std::latch::* std::barrier::* folly::Future::*" },

	/* Rust, with parking_lot, crossbeam, Rayon and Tokio. */
	{ TRAIT_MUTEX,		"*::lock_contended *::read_contended *::write_contended *::lock_slow "
				"*::lock_shared_slow *::lock_exclusive_slow" },
	{ TRAIT_CONDITION,	"*::Condvar::wait*" },
	{ TRAIT_QUEUE,		"*::Receiver::recv* *::Channel::recv* crossbeam_channel::select::*" },
	{ TRAIT_REQUEST,	"*::Channel::send* *::SyncSender::send *::Barrier::wait" },
	{ TRAIT_WORK_LOOP,	"rayon_core::sleep::Sleep::sleep *::worker::Context::park* "
				"*::park::Parker::park *::park::Inner::park_condvar" },

	/* Go. */
	{ TRAIT_MUTEX,		"runtime.lock2" },
	{ TRAIT_CONDITION,	"runtime.notesleep runtime.notetsleep*" },
	{ TRAIT_WORK_LOOP,	"runtime.sysmon runtime.stopm runtime.stoplockedm runtime.findRunnable "
				"runtime.notetsleepg runtime.templateThread" },

	/* HotSpot. */
	{ TRAIT_MUTEX,		"ObjectMonitor::enter* ObjectMonitor::Enter* ObjectMonitor::Reenter* "
				"ObjectMonitor::reenter* ObjectSynchronizer::enter*" },
	{ TRAIT_PARKED,		"Unsafe_Park Parker::park JVM_MonitorWait ObjectMonitor::wait" },
	{ TRAIT_OWN_FUTEX,	"Unsafe_Park Parker::park JVM_MonitorWait *PlatformEvent::park*" },
	{ TRAIT_SLEEP,		"JVM_Sleep* JavaThread::sleep*" },
	{ TRAIT_PAUSED,		"VMThread::execute SafepointSynchronize::block GCLocker::* "
				"MemAllocator::* ZPageAllocator::alloc_page* JVM_GC" },
	{ TRAIT_WORK_LOOP,	"Monitor::wait*" },
	{ TRAIT_SERVICE,	"VMThread::run WatcherThread::run ConcurrentGCThread::run WorkerThread::run "
				"*GangWorker::run GangWorker::loop GCTaskThread::run "
				"CompileBroker::compiler_thread_loop NMethodSweeper::sweeper_loop "
				"*::service_thread_entry *::notification_thread_entry "
				"*::monitor_deflation_thread_entry signal_thread_entry "
				"StringDedupThread::thread_entry JVM_WaitForReferencePendingList" },

	/* CPython. */
	{ TRAIT_GIL,		"take_gil drop_gil PyEval_RestoreThread PyEval_AcquireThread "
				"PyEval_SaveThread" },
	{ TRAIT_PARKED,		"PyThread_acquire_lock* _PyParkingLot_Park _PyMutex_LockTimed" },
	{ TRAIT_GUARD | TRAIT_QUEUE, "_queue_SimpleQueue_get*" },
	{ TRAIT_JOIN,		"ThreadHandle_join" },
	{ TRAIT_SLEEP,		"time_sleep pysleep" },
	{ TRAIT_INTERPRETED,	"_PyEval_EvalFrame*" },

	/* V8 and libuv. */
	{ TRAIT_CALLBACK,	"Builtins_JSEntry* Builtins_JSRunMicrotasksEntry "
				"v8::internal::FutexEmulation::Wait* node::SyncProcessRunner::*" },
	{ TRAIT_OWN_FUTEX,	"v8::internal::FutexEmulation::Wait*" },
	{ TRAIT_SERVICE,	"*::PlatformWorkerThread *::StartIoThreadMain" },
	{ TRAIT_SEMAPHORE,	"uv_sem_wait" },
	{ TRAIT_JOIN,		"uv_thread_join" },

	/* PostgreSQL, MySQL and MariaDB, and the libraries of clients. */
	{ TRAIT_MUTEX,		"ProcSleep LWLockAcquire*" },
	{ TRAIT_RELEASING,	"*LockRelease* *LockWakeup" },
	{ TRAIT_WORK_LOOP,	"WalWriterMain BackgroundWriterMain CheckpointerMain pq_getbyte "
				"LinuxAIOHandler::collect *::getevent_thread_routine" },
	{ TRAIT_REQUEST,	"SyncRepWaitForLSN ConditionVariableSleep ConditionVariableTimedSleep "
				"ProcWaitForSignal pg_sleep secure_write "
				"PQ* pqWait* curl_easy_perform mysql_real_* mysql_query" },
};

/* The program's own language, by plain names. */
static const struct name_rule managed[] = {
	/* Java. */
	{ TRAIT_MUTEX,		"*.ReentrantLock.lock* *.ReentrantLock.tryLock *.ReentrantReadWriteLock$* "
				"*.StampedLock.*" },
	{ TRAIT_GUARD,		"*$ConditionObject.await* *.CountDownLatch.await" },
	{ TRAIT_GUARD | TRAIT_QUEUE, "*Queue.take *Queue.poll *Deque.takeFirst *Deque.pollFirst" },
	{ TRAIT_WORK_LOOP,	"*.ThreadPoolExecutor.getTask *.ForkJoinPool.awaitWork "
				"java.lang.ref.ReferenceQueue.remove* java.lang.ref.NativeReferenceQueue.* "
				"java.lang.VirtualThread.takeVirtualThreadListToUnblock" },
	{ TRAIT_TASK,		"*.ThreadPoolExecutor.runWorker java.util.concurrent.FutureTask.run* "
				"java.util.concurrent.ForkJoinTask.doExec" },
	{ TRAIT_TASK | TRAIT_HANDLER, "*.HttpServlet.service sun.net.httpserver.ServerImpl$Exchange.run" },
	{ TRAIT_JOIN,		"java.lang.Thread.join *.awaitTermination" },
	{ TRAIT_REQUEST,	"*.FutureTask.get *.CompletableFuture.get *.CompletableFuture.join "
				"java.util.concurrent.Semaphore.* *BlockingQueue.put *.ConcurrentBag.borrow "
				"*.GenericObjectPool.borrowObject *.ForkJoinTask.get *.ForkJoinTask.join" },

	/* Python. Before 3.11 a method's name lacks its class. */
	{ TRAIT_PYTHON | TRAIT_INTERPRETED, "*.py)" },
	{ TRAIT_GUARD | TRAIT_OWN_FUTEX, "Condition.wait(threading.py) wait(threading.py)" },
	{ TRAIT_QUEUE,		"Queue.get(queue.py) get(queue.py)" },
	{ TRAIT_WORK_LOOP,	"Queue.get(queues.py) SimpleQueue.get(queues.py) get(queues.py) "
				"*_handle_results(pool.py) *_handle_workers(pool.py) "
				"*wait_result_broken_or_wakeup(process.py)" },
	{ TRAIT_TASK,		"_WorkItem.run(thread.py) run(thread.py)" },
	{ TRAIT_TASK | TRAIT_HANDLER, "*finish_request(socketserver.py) *handle_request(sync.py) "
				"*handle_request(gthread.py) *wsgi_app(app.py) WSGIHandler.__call__(wsgi.py)" },
	{ TRAIT_CALLBACK,	"Handle._run(events.py) _run(events.py)" },
	{ TRAIT_JOIN,		"Thread.join(threading.py) join(threading.py) _shutdown(threading.py)" },
	{ TRAIT_REQUEST,	"*acquire(threading.py) *result(_base.py) *put(queue.py) "
				"ApplyResult.get(pool.py) get(pool.py) *_do_get(impl.py)" },

	/* JavaScript runs only on the thread of an event loop. */
	{ TRAIT_CALLBACK,	"*.js) *.cjs) *.mjs) *.ts) *(node:*" },
};

/* Loops that wait for work themselves, and do the work in functions that they call. */
static const struct name_rule innermost[] = {
	{ TRAIT_WORK_LOOP,	"java.util.TimerThread.mainLoop *.ForkJoinPool.runWorker "
				"_worker(thread.py) *_handle_tasks(pool.py)" },
};

/* For code that is usually stripped of its names. */
static const struct name_rule files[] = {
	{ TRAIT_GUARD | TRAIT_QUEUE, "_queue.cpython-*" },
};

/* clang-format on */

void known_names_plain(const char *name, char plain[PLAIN_NAME_BYTES])
{
	size_t length = 0, depth = 0;

	for (name += strspn(name, "<"); *name && length < PLAIN_NAME_BYTES - 1; name++) {
		if (*name == '<' || (!depth && text_starts(name, " as ")))
			depth++;
		else if (*name == '>')
			depth -= depth > 0;
		else if (text_starts(name, "::<"))
			name++;
		else if (!depth && *name != ' ')
			plain[length++] = *name;
	}
	plain[length] = 0;
}

static uint32_t traits_by(const struct name_rule *rules, size_t count, const char *name)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++)
		if (patterns_match(rules[i].patterns, name))
			bits |= rules[i].value;
	return bits;
}

uint32_t known_names_traits(enum frame_kind kind, const char *function)
{
	char plain[PLAIN_NAME_BYTES];

	if (kind == FRAME_KERNEL)
		return traits_by(kernel, ARRAY_SIZE(kernel), function);
	known_names_plain(function, plain);
	return kind == FRAME_JIT ? traits_by(managed, ARRAY_SIZE(managed), plain)
				 : traits_by(native, ARRAY_SIZE(native), plain);
}

bool known_names_only_waits(const char *function)
{
	return text_starts(function, "java.lang.Object.wait") ||
	       text_starts(function, "java.util.concurrent.locks.LockSupport.park") ||
	       text_starts(function, "jdk.internal.misc.Unsafe.park");
}

uint32_t known_names_innermost_traits(const char *function)
{
	char plain[PLAIN_NAME_BYTES];

	known_names_plain(function, plain);
	return traits_by(innermost, ARRAY_SIZE(innermost), plain);
}

uint32_t known_names_file_traits(const char *file_name)
{
	return traits_by(files, ARRAY_SIZE(files), file_name);
}

uint32_t known_names_urgency(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (patterns_match(reasons[i].patterns, function))
			return ARRAY_SIZE(reasons) - i;
	return 0;
}

enum reason known_names_reason(uint32_t urgency)
{
	return reasons[ARRAY_SIZE(reasons) - urgency].value;
}
