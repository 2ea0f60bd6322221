/*
 * One period's recording until it is whole. A sample cannot be written before its stack has been
 * unwound, so entries wait here, in order, for the inspector's answers.
 *
 * A stack that is still to be unwound goes into a slot. The number that is returned for it can be
 * used as a stack in later entries, and means what the slot held when the entry was added.
 */
#pragma once

#include "collect/inspector.h"
#include "collect/objects.h"
#include "collect/resolver.h"

/* A slot that is 0 is given a number at its first use. It is valid in one draft. */
typedef uint32_t stack_slot;

struct draft;

/* Takes over the recorder. `period` must be larger than that of the draft before. */
struct draft *draft_new(uint32_t period, struct recorder *recorder, struct inspector *inspector,
			struct kernel_names *kernel);
/* Writes what is left, with stacks and names as far as they are known, and frees the draft. */
struct recorder *draft_finish(struct draft *draft);
struct resolver *draft_resolver(struct draft *draft);
struct objects *draft_objects(struct draft *draft);

uint32_t draft_stack(struct draft *draft, stack_slot *slot, pid_t pid, uint64_t time_ns,
		     const struct raw_stacks *raw);
/* For a wait that is still open, whose user stack must be read from the thread. */
uint32_t draft_open_stack(struct draft *draft, stack_slot *slot, const struct stacks_record *stacks,
			  size_t stack_bytes);
/*
 * The inspector reads an open wait's stack some time after the cut, when the thread may have run
 * on. The wait's own record then shows that, and the stacks that follow it are used instead.
 */
void draft_see_wait(struct draft *draft, const struct wait_record *wait);
void draft_see_stacks(struct draft *draft, const struct stacks_record *stacks);

void draft_sample(struct draft *draft, struct sample sample);
void draft_status(struct draft *draft, uint32_t thread, struct thread_status status);
/* Has the inspector find the holder for the sample or status that was added last. */
void draft_ask_for_holder(struct draft *draft, const struct object_record *found);
void draft_mark(struct draft *draft, struct mark mark);
/* Keeps the next mark from the file until then, so that names can come before it. */
void draft_hold_marks(struct draft *draft, uint64_t until_ns);
bool draft_holds_marks(const struct draft *draft);
/* Adds the last entry, which is written after all the names. */
void draft_end(struct draft *draft, struct mark mark);
/* Has the inspector poll goroutines if that is due, or account for them up to the period's end. */
void draft_ask_for_tasks(struct draft *draft, uint64_t period_start_ns, uint64_t now_ns,
			 bool is_last);

/* What a process's goroutines are recorded under. The thread is NO_THREAD until it is set. */
struct task_owner {
	uint32_t thread;
	int64_t start_ns; /* no poll stands for the time before the program began */
};

struct task_owner *draft_task_owner(struct draft *draft, pid_t pid);

/* Ignores the answers for other periods. */
void draft_take_answer(struct draft *draft, const struct letter *answer, uint64_t now_ns);
void draft_take_holder(struct draft *draft, const struct party_answer *holder);
/* Writes the entries that are ready, given that all records up to `delivered_ns` have been seen. */
void draft_advance(struct draft *draft, uint64_t delivered_ns);

/* True while a flush or the end waits for stacks. */
bool draft_is_overdue(const struct draft *draft);
/* True once it has ended, and needs no more records from capture. */
bool draft_has_all_stacks(const struct draft *draft);
/* True once it also has all the names that it will get. */
bool draft_is_whole(const struct draft *draft);
/* True if a stack has gone without user frames, because the inspector had hung or was behind. */
bool draft_lacks_frames(const struct draft *draft);
bool draft_has_all_names(const struct draft *draft);
