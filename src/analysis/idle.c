#include "analysis/idle.h"

#include "analysis/homes.h"

/*
 * Where names tell nothing, spare workers are so many threads, which wait for so much of their
 * life.
 */
#define SPARE_THREADS 3
#define SPARE_SHARE 0.8
/* A wait that has not ended is like those that did, until it is this many times the longest. */
#define USUAL_STRETCH 2

/* All that is known of one wait. */
struct hearing {
	const struct sample *wait;
	struct clues clues;
	const struct visit *visit;
	const struct haunt *haunt;
};

/* With EVIDENCE_NONE, the next kind of evidence has its turn. */
struct opinion {
	enum evidence why;
	bool idle;
};

#define IDLE(evidence) ((struct opinion){ evidence, true })
#define REAL(evidence) ((struct opinion){ evidence, false })
#define UNDECIDED ((struct opinion){ EVIDENCE_NONE, false })

static struct opinion by_object(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;

	if (!clues->for_work)
		return REAL(clues->waker_traits & (TRAIT_DISK_DONE | TRAIT_IO_WORKER)
				    ? EVIDENCE_WAKER
				    : EVIDENCE_OBJECT);
	if (clues->traits & TRAIT_SERVICE && clues->reason == REASON_FUTEX)
		return IDLE(EVIDENCE_NAME);
	/* Workers may take turns at one queue or listener, under a lock that its taker keeps. */
	if (clues->mutex)
		return hearing->visit->behind_taker && !haunt_is_scarce(hearing->haunt)
			       ? IDLE(EVIDENCE_PLACE)
			       : REAL(EVIDENCE_OBJECT);
	if (clues->object == OBJECT_PEER)
		return REAL(EVIDENCE_OBJECT);
	if (clues_say_client(clues) || clues->traits & TRAIT_LISTENING)
		return IDLE(EVIDENCE_OBJECT);
	return UNDECIDED;
}

/* Some programs wait for locks and for clients in one epoll_wait, so the waker has a say. */
static struct opinion by_waker(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;
	const struct waker *waker = &hearing->wait->waker;

	if (clues->reason != REASON_POLL || clues->traits & TRAIT_WORK_LOOP)
		return UNDECIDED;
	if (waker->kind == WAKER_THREAD && waker->thread != NO_THREAD && !clues->for_child &&
	    clues->waker_traits & (TRAIT_RELEASING | TRAIT_SIGNALLING))
		return REAL(EVIDENCE_WAKER);
	return clues->waker_traits & TRAIT_CONNECTING ? IDLE(EVIDENCE_WAKER) : UNDECIDED;
}

/* A scheduler has several homes, at any depth, and its threads hand work to one another. */
static bool is_scheduler(const struct clues *clues)
{
	return clues->traits & (TRAIT_WORK_LOOP | TRAIT_KERNEL_THREAD);
}

static struct opinion by_place(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;

	if (is_scheduler(clues))
		return UNDECIDED;
	if (hearing->visit->inside_work || clues->traits & TRAIT_CALLBACK)
		return REAL(EVIDENCE_PLACE);
	/* A task may itself be a loop that takes work from a queue, or waits for events. */
	if (clues->traits & TRAIT_TASK && clues->reason == REASON_FUTEX &&
	    !(clues->traits & TRAIT_QUEUE))
		return REAL(EVIDENCE_PLACE);
	/* Go's threads wait for work in its scheduler, so this is a goroutine in mid-work. */
	if (clues->runs_tasks && clues->reason == REASON_CHILD &&
	    !(hearing->wait->flags & WAITED_OPEN))
		return REAL(EVIDENCE_PLACE);
	/* The time of a profiled child or thread is in the profile already. */
	if ((clues->for_child && !(clues->traits & (TRAIT_LOCK | TRAIT_REQUEST))) ||
	    (clues->for_child && clues->reason == REASON_CHILD) ||
	    (clues->reason == REASON_FUTEX && clues->waker != NO_THREAD &&
	     clues->waker_traits & TRAIT_EXITING))
		return IDLE(EVIDENCE_WAKER);
	return UNDECIDED;
}

/* Spare workers and a lock's waiters can share a stack, so how this wait went counts as well. */
static bool waits_for_fellows(const struct hearing *hearing)
{
	const struct haunt *haunt = hearing->haunt;
	const struct sample *wait = hearing->wait;
	bool mostly_held = haunt->held_ns > haunt->woken_ns / 2;

	if (hearing->clues.waker != NO_THREAD)
		return mostly_held || haunt_is_scarce(haunt);
	if (hearing->clues.traits & TRAIT_PARKED)
		return mostly_held &&
		       wait->woken_ns - wait->start_ns <= USUAL_STRETCH * haunt->longest_woken_ns;
	return haunt_is_scarce(haunt);
}

static struct opinion by_refill(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;
	const struct haunt *haunt = hearing->haunt;
	bool futex = clues->reason == REASON_FUTEX;
	bool dwells = haunt->ns > SPARE_SHARE * haunt->life_ns;
	bool fed = haunt->revisited && haunt->fed_ns > haunt->woken_ns / 2;

	if (is_scheduler(clues) || (!futex && clues->reason != REASON_PIPE))
		return UNDECIDED;
	if (futex && waits_for_fellows(hearing))
		return REAL(EVIDENCE_REFILL);
	if (clues->traits & (TRAIT_LOCK | TRAIT_REQUEST))
		return UNDECIDED;
	/* Python gives each thread that waits on a queue a lock of its own. */
	if (clues->traits & TRAIT_PARKED)
		return dwells && haunt->threads >= SPARE_THREADS && !haunt->shared
			       ? IDLE(EVIDENCE_REFILL)
			       : UNDECIDED;
	if (clues->traits & (TRAIT_CONDITION | TRAIT_SEMAPHORE | TRAIT_QUEUE))
		return fed ? IDLE(EVIDENCE_REFILL) : UNDECIDED;
	return fed && dwells && !(hearing->wait->flags & WAITED_LIKE_MUTEX) ? IDLE(EVIDENCE_REFILL)
									    : UNDECIDED;
}

static bool poll_looks_idle(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;

	/* What another thread completes for a ring may have come from the disk. */
	if (clues->traits & TRAIT_COMPLETIONS)
		return hearing->wait->waker.kind != WAKER_THREAD || clues->unended ||
		       clues->waker_traits & TRAIT_SOCKET_DATA;
	/* A poll on a socket is as often a client's wait for its answer. */
	return clues->object != OBJECT_CHILD &&
	       (clues->traits & TRAIT_EVENT_LOOP || !(clues->waker_traits & TRAIT_SOCKET_DATA));
}

static struct opinion by_name(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;

	if (clues->traits & (TRAIT_LOCK | TRAIT_REQUEST) && !(clues->traits & TRAIT_KERNEL_THREAD))
		return REAL(EVIDENCE_NAME);
	if (clues->reason == REASON_CHILD)
		return UNDECIDED;
	if (is_scheduler(clues) || clues->reason == REASON_SIGNAL || clues->traits & TRAIT_QUEUE)
		return IDLE(EVIDENCE_NAME);
	if (clues->reason == REASON_POLL && poll_looks_idle(hearing))
		return IDLE(haunt_can_be_home(hearing->haunt) ? EVIDENCE_PLACE : EVIDENCE_NAME);
	if (clues->reason == REASON_FUTEX &&
	    (clues->traits & (TRAIT_CONDITION | TRAIT_JOIN) ||
	     (clues->traits & TRAIT_SEMAPHORE &&
	      (clues->unended || hearing->wait->waker.kind != WAKER_THREAD))))
		return IDLE(EVIDENCE_NAME);
	return UNDECIDED;
}

static bool is_lock(const struct hearing *hearing)
{
	const struct clues *clues = &hearing->clues;

	if (clues->reason == REASON_FILE_LOCK || clues->reason == REASON_KERNEL_LOCK ||
	    clues->reason == REASON_GIL)
		return true;
	if (clues->reason != REASON_FUTEX)
		return clues->reason == REASON_POLL && clues->mutex;
	if (clues->traits & TRAIT_PARKED)
		return hearing->haunt->shared || waits_for_fellows(hearing);
	return clues->mutex || (clues->traits & TRAIT_LOCK && !(clues->traits & TRAIT_CONDITION));
}

static bool futex_says_nothing(const struct clues *clues)
{
	return clues->object == OBJECT_LOCK && clues->reason != REASON_GIL &&
	       clues->traits & (TRAIT_OWN_FUTEX | TRAIT_PAUSED);
}

static struct wait_verdict judge_wait(const void *context, const struct sample *wait)
{
	static struct opinion (*const in_order[])(const struct hearing *) = {
		by_object, by_waker, by_place, by_refill, by_name,
	};
	static const struct visit no_visit;
	static const struct haunt no_haunt;
	const struct idle_judge *judge = context;
	struct hearing hearing = { wait, clues_of(&judge->source, wait), &no_visit, &no_haunt };
	const struct visit *visit =
		hearing.clues.for_work ? habits_visit(&judge->habits, wait) : NULL;
	enum ruling ruling = rulings_on(&judge->rulings, wait);
	struct opinion opinion = { ruling ? EVIDENCE_USER : EVIDENCE_NONE, ruling == RULING_IDLE };

	if (visit) {
		hearing.visit = visit;
		hearing.haunt = &judge->habits.haunts.items[visit->haunt];
	}
	for (size_t i = 0; i < ARRAY_SIZE(in_order) && !opinion.why; i++)
		opinion = in_order[i](&hearing);
	return (struct wait_verdict){ hearing.clues.reason, opinion.idle,
				      .lock = !opinion.idle && is_lock(&hearing),
				      .why = opinion.why,
				      .without_object = futex_says_nothing(&hearing.clues) };
}

bool idle_was_interrupted(const struct idle_judge *judge, const struct sample *wait)
{
	return judge->source.traits[wait->waker.stack].bits & TRAIT_INTERRUPTING;
}

struct error *idle_judge_init(struct idle_judge *judge, struct profile *profile,
			      const struct view *view)
{
	clue_source_init(&judge->source, profile->recording);
	rulings_init(&judge->rulings, profile->recording, view);
	TRY(habits_learn(&judge->habits, &judge->source));
	homes_find(&judge->habits, judge->source.traits);
	profile->judge = (struct wait_judge){ judge_wait, judge };
	return task_judge_init(&judge->tasks, profile, &judge->rulings);
}

void idle_judge_free(struct idle_judge *judge)
{
	clue_source_free(&judge->source);
	rulings_free(&judge->rulings);
	habits_free(&judge->habits);
	task_judge_free(&judge->tasks);
}
