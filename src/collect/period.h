/* The open period, as the parts of the collector share it. */
#pragma once

#include "collect/draft.h"
#include "collect/tracked.h"

struct period {
	struct draft *draft; /* NULL between periods */
	stack_slot slot;     /* for a stack that only the next sample uses */
	struct tracked_table threads;
	struct name_book names;
	struct capture *capture;
	uint64_t start_ns;
	bool first;
	bool stacks_come_first; /* there is no resume hook, so they are sent as a wait begins */
	uint64_t kept_waits;
	uint64_t samples;
};

static inline struct resolver *period_resolver(const struct period *period)
{
	return draft_resolver(period->draft);
}

static inline struct recorder *period_recorder(const struct period *period)
{
	return period_resolver(period)->recorder;
}

static inline int64_t period_time(const struct period *period, uint64_t time_ns)
{
	return (int64_t)(time_ns - period->start_ns);
}

/* totals.c: threads and their exact totals. */

uint32_t period_thread_id(struct period *period, struct tracked *thread);
/* Writes the commands that became known after their threads were written. */
void period_update_commands(struct period *period);
uint32_t period_comm(struct period *period, const char comm[COMM_BYTES]);
/* The name in a sample of the thread, which was called `comm` at the time. */
uint32_t period_alias(struct period *period, struct tracked *thread, const char comm[COMM_BYTES]);
/* The flags of a wait that began at `start_ns`, from those of its record. */
uint32_t period_wait_flags(const struct period *period, uint64_t start_ns, uint32_t record_flags);
/* Takes in an account, which totals_write will use. */
void totals_update(struct tracked *thread, const struct account *account);
/* Records the thread's status at that time, unless the last one still holds. */
void totals_write(struct period *period, struct tracked *thread, uint64_t at_ns, bool ended);
/* Makes the next period count from the thread's totals at that time. */
void totals_restart(struct tracked *thread, uint64_t at_ns);

/* task_threads.c: the thread that each process's goroutines are recorded under. */

/* Call it before the open period's draft takes an answer about the process's goroutines. */
void period_adopt_tasks(struct period *period, pid_t pid);
/* Accounts for goroutines up to the period's end. The answers come after it has closed. */
void period_end_tasks(struct period *period, uint64_t end_ns);

/* samples.c: kept waits and on-CPU samples. */

void samples_take_wait(struct period *period, const struct wait_record *wait);
void samples_take_object(struct period *period, const struct object_record *found);
void samples_take_stacks(struct period *period, const struct stacks_record *stacks);
void samples_take_waker(struct period *period, const struct stacks_record *stacks,
			uint64_t time_ns);
void samples_take_sampled(struct period *period, const struct stacks_record *stacks);
void samples_take_event(struct period *period, const struct sample_message *sample,
			uint64_t time_ns);
/* Learns the stack of an open wait, whose user bytes have yet to be read from the thread. */
void samples_take_open_stacks(struct period *period, struct tracked *thread,
			      const struct stacks_record *stacks, size_t stack_bytes);
/* Keeps the stacks of a wait that began before capture, for when it ends. */
void samples_take_fetched(struct period *period, const struct stacks_record *stacks);
/* Records a wait whose stacks never came, as lost. */
void samples_give_up_waiting(struct period *period, struct tracked *thread);

/* waited.c: a wait's object, holder, and the flags that its system call implies. */

void waited_describe(struct period *period, struct tracked *thread, struct sample *sample);
void waited_describe_open(struct period *period, const struct tracked *thread, struct sample *wait);
/*
 * Right after the wait is added to the draft: asks for a holder that only the inspector can find.
 */
void waited_finish(struct period *period, const struct tracked *thread);
void waited_finish_open(struct period *period, const struct tracked *thread);
/* Completes an answer whose owner is not in /proc: it has exited, or is in a container. */
void waited_check_holder(struct period *period, struct party_answer *answer);
