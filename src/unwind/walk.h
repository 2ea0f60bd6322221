/* Walks a copied stack by the rules that a callback gives. It reads no file and no process. */
#pragma once

#include <sys/types.h>

#include "base/intern.h"
#include "bpf/managed.h"
#include "unwind/rule.h"

#define WALK_MAX_FRAMES 4096

/* A thread at one moment. The bytes start at its stack pointer; unreadable pages are zeros. */
struct user_snapshot {
	uint64_t time_ns;
	const struct user_regs *regs;
	const uint8_t *stack;
	size_t stack_bytes;
	pid_t tid;
	uint64_t thread_pointer; /* 0 if it is not known */
	/* What BPF read by the description that this process's runtime gave, or NULL. */
	const struct managed_stack *managed;
	bool is_still_waiting; /* so the thread's memory can be read in place of `managed` */
};

struct walked_frame {
	uint64_t pc;
	uint64_t sp;	   /* 0 if it is not known */
	uint64_t fp;	   /* likewise */
	bool is_caller;	   /* the pc is a return address */
	bool follows_call; /* and a call instruction ends just before it */
};

struct walked_stack {
	VEC(struct walked_frame) frames; /* leaf first */
	bool reached_root;
	bool ran_out; /* the next caller lies past the end of the copy */
};

typedef enum caller_proof caller_checker(void *context, uint64_t pc, bool is_caller,
					 uint64_t return_address);

/* A rule, and the table of operations that its expressions are numbered in. */
struct found_rule {
	const struct rule *rule; /* NULL: there is no code at the pc */
	const struct intern *expressions;
	caller_checker *check_caller; /* for an inferred rule, or NULL */
};

/* Gives the rule at a pc, or for the call before a return address, valid until the next call. */
typedef struct found_rule rule_finder(void *context, uint64_t pc, bool is_caller);

/* Replaces the stack's contents. Returns the pc without code at which the walk stopped, or 0. */
uint64_t walk_stack(const struct user_snapshot *snapshot, rule_finder *find_rule, void *context,
		    struct walked_stack *stack);
