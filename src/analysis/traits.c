#include "analysis/traits.h"

#include "base/pattern.h"

struct name_rule {
	unsigned int value;
	const char *patterns;
};

/* clang-format off */

/* By kernel frames. The first row that any frame matches gives the reason. */
static const struct name_rule reasons[] = {
	{ REASON_FUTEX,		"futex_lock_pi futex_wait_requeue_pi" },
	{ REASON_KERNEL_LOCK,	"rwsem_down_* __mutex_lock* mutex_lock* rt_mutex_* down_read* "
				"down_write* __down* percpu_rwsem_wait __lock_sock" },
	{ REASON_PAGE_FAULT,	"handle_mm_fault do_user_addr_fault do_page_fault do_mem_abort" },
	{ REASON_FUTEX,		"futex_wait* do_futex *_sys_futex*" },
	{ REASON_FILE_LOCK,	"*_sys_flock fcntl_setlk* locks_lock_inode_wait __break_lease" },
	{ REASON_POLL,		"ep_poll do_epoll_wait do_sys_poll do_select core_sys_select "
				"io_cqring_wait" },
	{ REASON_DISK,		"io_schedule* *_fsync *_sys_fdatasync ksys_sync vfs_fsync* jbd2_* "
				"folio_wait_* wait_on_page_* submit_bio_wait blk_* read_events "
				"balance_dirty_pages* ext4_* xfs_* btrfs_* filemap_*" },
	{ REASON_NETWORK,	"sk_wait_data sk_stream_wait_* tcp_* inet_* unix_* sock_* do_accept "
				"__sys_accept* __sys_connect __sys_recv* __sys_send* "
				"__skb_wait_for_more_packets rpc_wait_bit_killable" },
	{ REASON_PIPE,		"*pipe_read *pipe_write pipe_wait_* fifo_open eventfd_read" },
	{ REASON_CHILD,		"do_wait kernel_wait* kernel_clone" },
	{ REASON_SIGNAL,	"*_sys_pause *sigsuspend *sigtimedwait signalfd_*" },
	{ REASON_TIMER,		"*nanosleep timerfd_read* msleep* usleep_range*" },
};

static const struct name_rule kernel_traits[] = {
	{ TRAIT_EVENT_LOOP,	"ep_poll do_epoll_wait" },
	{ TRAIT_LISTENING,	"do_accept __sys_accept* n_tty_read inotify_read fuse_dev_read" },
	{ TRAIT_KERNEL_THREAD,	"kthread kthreadd io_wq_worker" },
	{ TRAIT_SIGNALLING,	"*_sys_kill *_sys_tgkill" },
	{ TRAIT_INTERRUPTING,	"complete_signal zap_other_threads zap_process" },
	{ TRAIT_EXITING,	"mm_release" },
	{ TRAIT_SOCKET_DATA,	"sock_def_readable sk_stream_write_space unix_write_space" },
	{ TRAIT_CONNECTING,	"unix_stream_connect tcp_child_process" },
};

/* By user frames, without their template arguments. */
static const struct name_rule user_traits[] = {
	{ TRAIT_MUTEX,		"pthread_mutex_* pthread_rwlock_* __lll_lock_wait* mtx_lock mtx_timedlock "
				"*lock_contended *read_contended *write_contended *lock_slow "
				"ObjectMonitor::enter* ObjectMonitor::Enter* ObjectMonitor::Reenter* "
				"take_gil PyEval_RestoreThread PyEval_AcquireThread runtime.lock2 "
				"ProcSleep LWLockAcquire* *ReentrantLock* *ReentrantReadWriteLock*" },
	{ TRAIT_LOCK,		"lock lock_* *_lock *_lock_* *::lock* *Lock* *mutex* *Mutex*" },
	{ TRAIT_WORK_LOOP,	"runtime.sysmon runtime.stopm runtime.findRunnable runtime.notetsleepg "
				"runtime.templateThread WorkerThread::run *ConditionObject.await* "
				"*ForkJoinPool.awaitWork* Monitor::wait* WalWriterMain" },
	{ TRAIT_CONDITION,	"pthread_cond_* __pthread_cond_* cnd_wait cnd_timedwait *Condvar* "
				"*Parker::park* runtime.notesleep runtime.notetsleep*" },
	{ TRAIT_SEMAPHORE,	"sem_wait sem_timedwait sem_clockwait __new_sem_wait* uv_sem_wait" },
	{ TRAIT_JOIN,		"pthread_join __pthread_clockjoin_ex std::thread::join uv_thread_join" },
	{ TRAIT_REQUEST,	"Unsafe_Park PQ* pqWait* curl_easy_perform mysql_* getaddrinfo "
				"SyncRepWaitForLSN ConditionVariable*Sleep ProcWaitForSignal pg_sleep "
				"secure_write *future* *Future*" },
	{ TRAIT_RELEASING,	"*unlock* *Unlock* *LockRelease* *LockWakeup" },
};

/* clang-format on */

static struct traits of_function(const char *name, bool in_kernel)
{
	const struct name_rule *rules = in_kernel ? kernel_traits : user_traits;
	size_t count = in_kernel ? ARRAY_SIZE(kernel_traits) : ARRAY_SIZE(user_traits);
	struct traits traits = { 0 };

	for (size_t i = 0; i < count; i++)
		if (patterns_match(rules[i].patterns, name))
			traits.bits |= rules[i].value;
	for (size_t i = 0; in_kernel && !traits.urgency && i < ARRAY_SIZE(reasons); i++)
		if (patterns_match(reasons[i].patterns, name))
			traits.urgency = ARRAY_SIZE(reasons) - i;
	return traits;
}

static struct traits join(struct traits a, struct traits b)
{
	return (struct traits){ a.bits | b.bits,
				MAX((unsigned int)a.urgency, (unsigned int)b.urgency) };
}

struct traits *traits_of_stacks(const struct recording *recording)
{
	struct traits *stacks = xcalloc(recording->stacks.count, sizeof(*stacks));
	autofree struct {
		bool known;
		struct traits traits;
	} *functions = xcalloc(2 * (size_t)intern_count(&recording->strings), sizeof(*functions));

	for (uint32_t stack = 1; stack < recording->stacks.count; stack++) {
		const struct frame *frame = recording_leaf(recording, stack);
		bool in_kernel = frame->kind == FRAME_KERNEL;

		stacks[stack] = stacks[recording_caller(recording, stack)];
		for (uint32_t nth = 0; nth < frame->name_count; nth++) {
			uint32_t name = recording->names.items[frame->first_name + nth].function;
			size_t slot = 2 * (size_t)name + in_kernel;

			if (!functions[slot].known)
				functions[slot].traits =
					of_function(recording_text(recording, name), in_kernel);
			functions[slot].known = true;
			stacks[stack] = join(stacks[stack], functions[slot].traits);
		}
	}
	return stacks;
}

enum reason traits_reason(struct traits traits, const struct sample *wait)
{
	if (wait->state == STATE_STOPPED)
		return REASON_STOPPED;
	if (traits.urgency)
		return reasons[ARRAY_SIZE(reasons) - traits.urgency].value;
	return wait->flags & WAITED_FOR_IO ? REASON_DISK : REASON_OTHER;
}
