#include "analysis/idle.h"

#include "base/text.h"
#include "profile/labels.h"

static uint32_t waker_traits(const struct idle_judge *judge, const struct sample *wait)
{
	return judge->traits[wait->waker.stack].bits;
}

static const struct thread *profiled_waker(const struct idle_judge *judge,
					   const struct sample *wait)
{
	if (wait->waker.kind != WAKER_THREAD || wait->waker.thread == NO_THREAD)
		return NULL;
	return &judge->recording->threads.items[wait->waker.thread];
}

/*
 * Without glibc's debug names, only the futex call shows that pthread_cond_wait is taking its mutex
 * back. Other C libraries make that same call to wait for the condition.
 */
static bool takes_mutex(const struct idle_judge *judge, const struct sample *wait,
			enum reason reason)
{
	const struct recording *recording = judge->recording;
	uint32_t stack = wait->stack, traits = judge->traits[stack].bits;

	if (traits & TRAIT_MUTEX)
		return true;
	if (reason != REASON_FUTEX || !(traits & TRAIT_CONDITION) ||
	    !(wait->flags & WAITED_LIKE_MUTEX))
		return false;
	while (stack && recording_leaf(recording, stack)->kind == FRAME_KERNEL)
		stack = recording_caller(recording, stack);
	return stack && text_starts(frame_file_name(recording, recording_leaf(recording, stack)),
				    "libc.so.6");
}

bool idle_was_interrupted(const struct idle_judge *judge, const struct sample *wait)
{
	return waker_traits(judge, wait) & TRAIT_INTERRUPTING;
}

static bool idle_is_lock(const struct idle_judge *judge, const struct sample *wait,
			 enum reason reason)
{
	uint32_t traits = judge->traits[wait->stack].bits;

	if (reason == REASON_FILE_LOCK || reason == REASON_KERNEL_LOCK || wait->holder.tid)
		return true;
	if (reason != REASON_FUTEX && reason != REASON_POLL)
		return false;
	return takes_mutex(judge, wait, reason) ||
	       (reason == REASON_FUTEX && traits & TRAIT_LOCK &&
		!(traits & (TRAIT_WORK_LOOP | TRAIT_CONDITION)));
}

static bool awaits_profiled_child(const struct idle_judge *judge, const struct sample *wait,
				  enum reason reason)
{
	const struct thread *waker = profiled_waker(judge, wait);

	if (wait->waker.kind == WAKER_NONE)
		return judge->children_until_ns[wait->thread] >= wait->woken_ns;
	return waker && (reason == REASON_CHILD ||
			 waker->parent_pid == judge->recording->threads.items[wait->thread].pid);
}

static bool idle_futex(const struct idle_judge *judge, const struct sample *wait, uint32_t traits)
{
	bool joined = profiled_waker(judge, wait) && waker_traits(judge, wait) & TRAIT_EXITING;

	return traits & (TRAIT_CONDITION | TRAIT_JOIN) || joined ||
	       (traits & TRAIT_SEMAPHORE && wait->waker.kind == WAKER_NONE);
}

/* Some programs wait for locks and for clients in one epoll_wait, so the waker has a say. */
static bool idle_poll(const struct idle_judge *judge, const struct sample *wait, uint32_t traits)
{
	uint32_t waker = waker_traits(judge, wait);

	if (profiled_waker(judge, wait) && waker & (TRAIT_RELEASING | TRAIT_SIGNALLING))
		return false;
	/* A poll on a socket is as often a client's wait for its answer. */
	return traits & TRAIT_EVENT_LOOP || !(waker & TRAIT_SOCKET_DATA) ||
	       waker & TRAIT_CONNECTING;
}

static bool idle_wait(const struct idle_judge *judge, const struct sample *wait, enum reason reason)
{
	uint32_t traits = judge->traits[wait->stack].bits;

	if (reason == REASON_CHILD)
		return awaits_profiled_child(judge, wait, reason);
	if (wait->state != STATE_SLEEPING || takes_mutex(judge, wait, reason) ||
	    reason == REASON_DISK || reason == REASON_PAGE_FAULT || reason == REASON_KERNEL_LOCK ||
	    reason == REASON_FILE_LOCK)
		return false;
	if (traits & (TRAIT_WORK_LOOP | TRAIT_KERNEL_THREAD))
		return true;
	if (traits & (TRAIT_LOCK | TRAIT_REQUEST))
		return false;
	if (reason == REASON_FUTEX)
		return idle_futex(judge, wait, traits);
	if (reason == REASON_POLL)
		return awaits_profiled_child(judge, wait, reason) || idle_poll(judge, wait, traits);
	if (reason == REASON_PIPE)
		return awaits_profiled_child(judge, wait, reason);
	return reason == REASON_SIGNAL || traits & TRAIT_LISTENING;
}

static struct wait_verdict judge_wait(const void *context, const struct sample *wait)
{
	const struct idle_judge *judge = context;
	enum reason reason = traits_reason(judge->traits[wait->stack], wait);

	return (struct wait_verdict){ reason, idle_wait(judge, wait, reason),
				      .lock = idle_is_lock(judge, wait, reason) };
}

static int64_t *find_children(const struct recording *recording)
{
	int64_t *of_threads = xcalloc(recording->threads.count, sizeof(*of_threads));
	cleanup(intern_free) struct intern parents = { 0 };
	autovec VEC(int64_t) until_ns = { 0 };

	vec_each(child, &recording->threads) {
		uint32_t key[] = { child->part, child->parent_pid };
		int64_t *latest_ns = vec_at(&until_ns, intern_add(&parents, key, sizeof(key)));

		*latest_ns = MAX(*latest_ns, child->last.at_ns);
	}
	for (size_t i = 0; i < recording->threads.count; i++) {
		uint32_t key[] = { recording->threads.items[i].part,
				   recording->threads.items[i].pid };
		uint32_t found = intern_find(&parents, key, sizeof(key));

		of_threads[i] = found == INTERN_NONE ? -1 : *vec_at(&until_ns, found);
	}
	return of_threads;
}

void idle_judge_init(struct idle_judge *judge, struct profile *profile)
{
	const struct recording *recording = profile->recording;

	*judge = (struct idle_judge){ recording, traits_of_stacks(recording),
				      find_children(recording) };
	profile->judge = (struct wait_judge){ judge_wait, judge };
}

void idle_judge_free(struct idle_judge *judge)
{
	free(take(judge->traits));
	free(take(judge->children_until_ns));
}
