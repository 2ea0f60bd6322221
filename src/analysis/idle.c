#include "analysis/idle.h"

#include "base/text.h"
#include "profile/labels.h"

static uint32_t waker_traits(const struct profile *profile, const struct sample *wait)
{
	return profile->traits[wait->waker.stack].bits;
}

static const struct thread *profiled_waker(const struct profile *profile, const struct sample *wait)
{
	if (wait->waker.kind != WAKER_THREAD || wait->waker.thread == NO_THREAD)
		return NULL;
	return &profile->recording->threads.items[wait->waker.thread];
}

/*
 * Without glibc's debug names, only the futex call shows that pthread_cond_wait is taking its mutex
 * back. Other C libraries make that same call to wait for the condition.
 */
static bool takes_mutex(const struct profile *profile, const struct sample *wait,
			enum reason reason)
{
	const struct recording *recording = profile->recording;
	uint32_t stack = wait->stack, traits = profile->traits[stack].bits;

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

bool idle_is_lock(const struct profile *profile, const struct sample *wait, enum reason reason)
{
	uint32_t traits = profile->traits[wait->stack].bits;

	if (reason == REASON_FILE_LOCK || reason == REASON_KERNEL_LOCK)
		return true;
	if (reason != REASON_FUTEX && reason != REASON_POLL)
		return false;
	return takes_mutex(profile, wait, reason) ||
	       (reason == REASON_FUTEX && traits & TRAIT_LOCK &&
		!(traits & (TRAIT_WORK_LOOP | TRAIT_CONDITION)));
}

static bool awaits_profiled_child(const struct profile *profile, const struct sample *wait,
				  enum reason reason)
{
	const struct thread *waker = profiled_waker(profile, wait);

	if (wait->waker.kind == WAKER_NONE)
		return profile->threads[wait->thread].children_until_ns >= wait->woken_ns;
	return waker && (reason == REASON_CHILD ||
			 waker->parent_pid == profile->recording->threads.items[wait->thread].pid);
}

static bool idle_futex(const struct profile *profile, const struct sample *wait, uint32_t traits)
{
	bool joined = profiled_waker(profile, wait) && waker_traits(profile, wait) & TRAIT_EXITING;

	return traits & (TRAIT_CONDITION | TRAIT_JOIN) || joined ||
	       (traits & TRAIT_SEMAPHORE && wait->waker.kind == WAKER_NONE);
}

/* Some programs wait for locks and for clients in one epoll_wait, so the waker has a say. */
static bool idle_poll(const struct profile *profile, const struct sample *wait, uint32_t traits)
{
	uint32_t waker = waker_traits(profile, wait);

	if (profiled_waker(profile, wait) && waker & (TRAIT_RELEASING | TRAIT_SIGNALLING))
		return false;
	/* A poll on a socket is as often a client's wait for its answer. */
	return traits & TRAIT_EVENT_LOOP || !(waker & TRAIT_SOCKET_DATA) ||
	       waker & TRAIT_CONNECTING;
}

bool idle_wait(const struct profile *profile, const struct sample *wait, enum reason reason)
{
	uint32_t traits = profile->traits[wait->stack].bits;

	if (reason == REASON_CHILD)
		return awaits_profiled_child(profile, wait, reason);
	if (wait->state != STATE_SLEEPING || takes_mutex(profile, wait, reason) ||
	    reason == REASON_DISK || reason == REASON_PAGE_FAULT || reason == REASON_KERNEL_LOCK ||
	    reason == REASON_FILE_LOCK)
		return false;
	if (traits & (TRAIT_WORK_LOOP | TRAIT_KERNEL_THREAD))
		return true;
	if (traits & (TRAIT_LOCK | TRAIT_REQUEST))
		return false;
	if (reason == REASON_FUTEX)
		return idle_futex(profile, wait, traits);
	if (reason == REASON_POLL)
		return awaits_profiled_child(profile, wait, reason) ||
		       idle_poll(profile, wait, traits);
	if (reason == REASON_PIPE)
		return awaits_profiled_child(profile, wait, reason);
	return reason == REASON_SIGNAL || traits & TRAIT_LISTENING;
}
