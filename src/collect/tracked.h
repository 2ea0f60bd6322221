/* The threads and processes that capture has told of, and what is pending for each. */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "collect/command.h"
#include "collect/draft.h"
#include "collect/naming.h"
#include "recording/model.h"

/* An account, brought up to one time. */
struct totals {
	uint64_t at_ns;
	uint64_t waits;
	uint64_t ns[STATE_COUNT];
	uint64_t lost_ns[STATE_COUNT];
};

/* Where the wait that began at start_ns took place. */
struct wait_stack {
	uint64_t start_ns;
	uint32_t stack;
	uint32_t flags; /* the wait flags that its registers imply */
};

struct tracked {
	struct record_head head; /* the latest */
	pid_t parent_pid;
	uint32_t creator_tid;
	struct command_line *command;
	struct naming naming;
	bool ended;
	uint32_t cuts_missed; /* the cuts in a row that have not reported it */

	/* Of the current recording. */
	uint32_t id;		 /* or NO_THREAD until it is written */
	uint32_t command_string; /* as last written */
	struct totals base;	 /* at the start of the period */
	struct totals written;	 /* at the last status */
	struct account account;	 /* at the last cut */
	bool unchanged;		 /* since the status that was last written */
	struct wait_stack open;	 /* of the wait that a cut last found it in */
	stack_slot open_slot;
	stack_slot waker_slot;
	uint64_t recorded_start_ns; /* of the last wait that was written as a sample */

	bool awaiting_stacks; /* for `wait`, which has not been recorded yet */
	struct wait_record wait;
	uint32_t program;	    /* as the inspector has been told */
	struct buffer sampled;	    /* a stacks_record that waits for its sample */
	struct buffer early_stacks; /* its last stacks_record, if stacks_come_first */

	uint64_t waker_start_ns; /* of the wait that `waker` ended */
	struct waker waker;
	struct thread_id waker_id;
	bool waker_is_timeout; /* the timer of the wait's own time limit */

	/* What its last wait was on, and the one that a cut last found it in. */
	struct object_record found;
	struct object_record found_open;

	/* The one set of events whose samples count; see sample_message. */
	uint32_t sample_generation;
	pid_t sample_owner; /* 0 until its first sample */

	UT_hash_handle hh;
	UT_hash_handle hh_tid;
	bool has_tid;
};

struct tracked_table {
	struct inspector *inspector; /* is told as processes come and go */
	struct tracked *by_key;
	struct tracked *by_tid;
	struct tracked_process *processes;
	size_t alive;
	bool no_arguments;
	bool commands_changed; /* some thread that has been written may have another now */
};

/* Finds the thread, or adds it and loads its process's address space. Takes its new name. */
struct tracked *tracked_get(struct tracked_table *table, const struct record_head *head);
/* Like tracked_get, but a new process starts with its parent's address space. */
struct tracked *tracked_born(struct tracked_table *table, const struct birth_record *birth);
/* Ignores a thread that is not profiled. */
void tracked_rename(struct tracked_table *table, const struct rename_message *rename);
/* Takes the inspector's TELL_COMMAND, which was received at `now_ns`. */
void tracked_take_command(struct tracked_table *table, const struct letter *answer,
			  uint64_t now_ns);
/* Follows a process that has no profiled thread yet. */
void tracked_expect(struct tracked_table *table, pid_t pid);
bool tracked_has_process(struct tracked_table *table, pid_t pid);
struct tracked *tracked_by_key(struct tracked_table *table, uint64_t key);
struct tracked *tracked_by_tid(struct tracked_table *table, pid_t tid);

/* It stays in the table, so that late records do not bring it back, until it is removed. */
void tracked_end(struct tracked_table *table, struct tracked *thread, bool by_exec);
void tracked_remove(struct tracked_table *table, struct tracked *thread);
void tracked_free_all(struct tracked_table *table);
