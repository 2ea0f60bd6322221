#include "analysis/traits.h"

#include "analysis/known_names.h"
#include "profile/labels.h"

struct memo {
	bool known;
	struct traits traits;
};

static struct traits join(struct traits a, struct traits b)
{
	return (struct traits){ a.bits | b.bits, MAX(a.urgency, b.urgency),
				a.is_partial || b.is_partial };
}

/* `functions` has a memo for each string and kind of frame. */
static struct traits of_frame(const struct recording *recording, const struct frame *frame,
			      struct memo *functions, struct memo *files)
{
	struct memo *file = &files[frame->file];

	if (!file->known)
		*file = (struct memo){
			true, { .bits = known_names_file_traits(frame_file_name(recording, frame)) }
		};

	struct traits traits = file->traits;

	traits.is_partial = frame->kind == FRAME_MARKER;
	for (uint32_t nth = 0; nth < frame->name_count; nth++) {
		uint32_t name = recording->names.items[frame->first_name + nth].function;
		struct memo *memo = &functions[(size_t)name * FRAME_KIND_COUNT + frame->kind];

		if (!memo->known) {
			const char *text = recording_text(recording, name);

			memo->known = true;
			memo->traits.bits = known_names_traits(frame->kind, text);
			if (frame->kind == FRAME_KERNEL)
				memo->traits.urgency = (uint16_t)known_names_urgency(text);
		}
		traits = join(traits, memo->traits);
	}
	return traits;
}

/* What the innermost managed function gives a stack, if that of its caller's stack gave `outer`. */
static uint32_t of_innermost(const struct recording *recording, const struct frame *frame,
			     uint32_t outer)
{
	for (uint32_t nth = frame->name_count; frame->kind == FRAME_JIT && nth--;) {
		const char *name = recording_text(
			recording, recording->names.items[frame->first_name + nth].function);

		if (!known_names_only_waits(name))
			return known_names_innermost_traits(name);
	}
	return outer;
}

/* A name that says what a wait is for outranks those that say what it is made of. */
static uint32_t settle(uint32_t bits)
{
	/* Without a GIL, the same calls park a thread while the world is stopped. */
	if (bits & TRAIT_PARKED)
		bits &= ~TRAIT_GIL;
	if (bits & (TRAIT_GUARD | TRAIT_QUEUE | TRAIT_JOIN | TRAIT_WORK_LOOP | TRAIT_PARKED))
		bits &= ~TRAIT_LOCK;
	if (bits & (TRAIT_GUARD | TRAIT_JOIN | TRAIT_WORK_LOOP | TRAIT_MUTEX))
		bits &= ~TRAIT_PARKED;
	/* Python's conditions, queues and joins all have names, so what is left is a lock. */
	if (bits & TRAIT_PARKED && bits & TRAIT_PYTHON)
		bits = (bits & ~(TRAIT_PARKED | TRAIT_SEMAPHORE)) | TRAIT_MUTEX;
	if (bits & TRAIT_PARKED)
		bits &= ~(TRAIT_CONDITION | TRAIT_SEMAPHORE);
	/* Abseil waits for a condition in the code that waits for a mutex. */
	if (bits & TRAIT_GUARD && !(bits & TRAIT_CONDITION))
		bits &= ~TRAIT_MUTEX;
	return bits & TRAIT_GUARD ? bits | TRAIT_CONDITION : bits;
}

struct traits *traits_of_stacks(const struct recording *recording)
{
	struct traits *stacks = xcalloc(recording->stacks.count, sizeof(*stacks));
	autofree uint32_t *innermost = xcalloc(recording->stacks.count, sizeof(*innermost));
	autofree struct memo *files = xcalloc(recording->files.count, sizeof(*files));
	autofree struct memo *functions = xcalloc(
		(size_t)intern_count(&recording->strings) * FRAME_KIND_COUNT, sizeof(*functions));

	for (uint32_t stack = 1; stack < recording->stacks.count; stack++)
		stacks[stack] = join(
			stacks[recording_caller(recording, stack)],
			of_frame(recording, recording_leaf(recording, stack), functions, files));
	for (uint32_t stack = 1; stack < recording->stacks.count; stack++) {
		innermost[stack] = of_innermost(recording, recording_leaf(recording, stack),
						innermost[recording_caller(recording, stack)]);
		stacks[stack].bits = settle(stacks[stack].bits | innermost[stack]);
	}
	return stacks;
}

enum reason traits_reason(struct traits waiter, struct traits waker, const struct sample *wait)
{
	if (wait->state == STATE_STOPPED)
		return REASON_STOPPED;
	if (!waiter.urgency)
		return wait->flags & WAITED_FOR_IO ? REASON_DISK : REASON_OTHER;

	enum reason reason = known_names_reason(waiter.urgency);
	bool ended_by_disk = waker.bits & TRAIT_DISK_DONE ||
			     (waiter.bits & TRAIT_COMPLETIONS && waker.bits & TRAIT_IO_WORKER);

	if (reason == REASON_FUTEX && waiter.bits & TRAIT_GIL)
		return REASON_GIL;
	if (reason == REASON_FUTEX && waiter.bits & TRAIT_PAUSED && !(waiter.bits & TRAIT_SERVICE))
		return REASON_JVM_PAUSE;
	if ((reason == REASON_FUTEX || reason == REASON_POLL) && waiter.bits & TRAIT_SLEEP)
		return REASON_TIMER;
	/* A thread that only collects what others submitted was idle for most of such a wait. */
	if (reason == REASON_POLL && ended_by_disk && !(waiter.bits & TRAIT_WORK_LOOP))
		return REASON_DISK;
	return reason;
}
