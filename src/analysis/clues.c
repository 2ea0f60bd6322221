#include "analysis/clues.h"

#include "base/text.h"
#include "profile/labels.h"

/*
 * Without glibc's debug names, only the futex call shows that pthread_cond_wait is taking its mutex
 * back. Other C libraries make that same call to wait for the condition.
 */
static bool takes_mutex(const struct clue_source *source, const struct sample *wait,
			enum reason reason)
{
	const struct recording *recording = source->recording;
	uint32_t stack = wait->stack, traits = source->traits[stack].bits;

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

static bool awaits_profiled_child(const struct clue_source *source, const struct sample *wait,
				  enum reason reason)
{
	const struct thread *threads = source->recording->threads.items;

	if (reason != REASON_CHILD && reason != REASON_POLL && reason != REASON_PIPE)
		return false;
	if (wait->waker.kind == WAKER_NONE)
		return source->children_until_ns[wait->thread] >= wait->woken_ns;
	return wait->waker.kind == WAKER_THREAD && wait->waker.thread != NO_THREAD &&
	       (reason == REASON_CHILD ||
		threads[wait->waker.thread].parent_pid == threads[wait->thread].pid);
}

static bool can_be_for_work(const struct sample *wait, enum reason reason)
{
	/* vfork waits for its child uninterruptibly. */
	if (reason == REASON_CHILD)
		return true;
	return wait->state == STATE_SLEEPING && !(wait->flags & WAITED_TO_WRITE) &&
	       reason != REASON_DISK && reason != REASON_PAGE_FAULT && reason != REASON_MEMORY &&
	       reason != REASON_KERNEL_LOCK && reason != REASON_FILE_LOCK && reason != REASON_GIL &&
	       reason != REASON_JVM_PAUSE;
}

struct clues clues_of(const struct clue_source *source, const struct sample *wait)
{
	struct traits own = source->traits[wait->stack], waker = source->traits[wait->waker.stack];
	enum reason reason = traits_reason(own, waker, wait);
	bool unended = wait->flags & WAITED_OPEN || waker.bits & TRAIT_INTERRUPTING;
	const struct object *object = recording_object(source->recording, wait->object);
	uint32_t pid = source->recording->threads.items[wait->thread].pid;

	/* A stripped interpreter has no name for the function that takes the GIL. */
	if ((reason == REASON_FUTEX || reason == REASON_TIMER) &&
	    !strcmp(recording_text(source->recording, object->symbol), GIL_NAME))
		reason = REASON_GIL;
	return (struct clues){
		reason,
		own.bits,
		waker.bits,
		object->kind,
		.waker = wait->waker.kind == WAKER_THREAD && !unended ? wait->waker.thread
								      : NO_THREAD,
		.unended = unended,
		.mutex = wait->holder.tid || takes_mutex(source, wait, reason),
		.for_child = awaits_profiled_child(source, wait, reason),
		.runs_tasks = intern_find(&source->task_pids, &pid, sizeof(pid)) != INTERN_NONE,
		.for_work = can_be_for_work(wait, reason),
	};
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

void clue_source_init(struct clue_source *source, const struct recording *recording)
{
	*source = (struct clue_source){ recording, traits_of_stacks(recording),
					.children_until_ns = find_children(recording) };
	vec_each(thread, &recording->threads)
		if (thread->has_tasks)
			intern_add(&source->task_pids, &thread->pid, sizeof(thread->pid));
}

void clue_source_free(struct clue_source *source)
{
	free(take(source->traits));
	intern_free(&source->task_pids);
	free(take(source->children_until_ns));
}
