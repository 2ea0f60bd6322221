/* What the main thread and the inspector say to each other: plain bytes, with no pointers. */
#pragma once

#include "base/buffer.h"
#include "capture/message.h"
#include "runtimes/tasks.h"

enum letter_kind {
	/*
	 * Requests, which the inspector handles in order. Those up to ASK_FORGET change spaces. The
	 * first two can be about any process. Those from ASK_LOAD to ASK_HOLDER are about a part of
	 * the targets that may soon be gone.
	 */
	ASK_MAP,       /* struct map_message */
	ASK_EXEC,      /* struct process_request */
	ASK_LOAD,      /* likewise */
	ASK_FORK,      /* likewise */
	ASK_EXIT,      /* likewise */
	ASK_PROGRAM,   /* likewise */
	ASK_DISTRUST,  /* records were lost */
	ASK_FORGET,    /* requests were dropped, so no address space can be relied on */
	ASK_FORESEE,   /* the name of a command that is about to run, and its NUL */
	ASK_PIECES,    /* struct pieces_record */
	ASK_COMMAND,   /* struct command_request */
	ASK_OTHER_END, /* struct object_request */
	ASK_HOLDER,    /* likewise */
	ASK_SYMBOL,    /* likewise, answered with TELL_NAMES */
	ASK_UNWIND,    /* struct unwind_request */
	ASK_FETCH,     /* struct fetch_request */
	ASK_TASKS,     /* struct tasks_request */
	ASK_NAMES,     /* pass on the names that the namer has found */
	ASK_FLUSH,     /* also look for the names of generated code, and free unused modules */
	ASK_END,       /* a uint32_t period, which will ask for no more stacks */

	/* Answers. Those up to TELL_NAMED start with the number of their period. */
	TELL_PLACE,	/* struct place_answer */
	TELL_CHAIN,	/* struct chain_answer */
	TELL_NAMES,	/* struct names_answer */
	TELL_OTHER_END, /* struct party_answer */
	TELL_HOLDER,	/* likewise */
	TELL_TASKS,	/* struct tasks_answer */
	TELL_NOTE,	/* the period, then a runtime's note and its NUL */
	TELL_NAMED,	/* the period has had all its names */
	TELL_FETCHED,	/* a stacks_record, with its user bytes */
	TELL_COMMAND,	/* the command_request, then the arguments: one byte too many if cut */
};

struct process_request {
	pid_t pid;
	pid_t parent_pid; /* for ASK_FORK */
	uint32_t program; /* for ASK_PROGRAM */
};

struct command_request {
	pid_t pid;
	pid_t tid;	   /* serves if the main thread has exited */
	uint64_t since_ns; /* tells the process's programs apart */
};

/* Any managed_stack follows, then the stack's bytes unless they are to be read from a thread. */
struct unwind_request {
	uint32_t period;
	pid_t pid;
	pid_t read_tid; /* or 0 */
	uint32_t stack_bytes;
	uint64_t ticket; /* comes back in the answer */
	uint64_t time_ns;
	struct user_regs regs;
	pid_t tid;
	uint32_t managed_bytes;
	uint64_t thread_pointer;
};

/* A stacks_record without user bytes follows. */
struct fetch_request {
	uint64_t stack_bytes;
};

struct object_request {
	uint32_t period;
	uint64_t ticket; /* comes back in the answer */
	struct object_record found;
};

struct party_answer {
	uint32_t period;
	pid_t id; /* a tid for a futex's holder, else a pid; or 0 */
	uint64_t ticket;
	char name[COMM_BYTES];
	struct record_head waiter;
	uint32_t inner_tid; /* a futex's owner as it was read, which may be anything */
	uint32_t unused;
};

/* A place in code that is new to the period. Places are numbered from 0 as they are told. */
struct place_answer {
	uint32_t period;
	bool generated;
	bool is_interpreter;
	uint64_t address;
	char text[]; /* the path and the build ID, each with its NUL */
};

#define PLACE_UNMAPPED UINT32_MAX
#define PLACE_GAP (UINT32_MAX - 1)
/* Beside a request's ticket, in the names of a lock. Their function_start is its offset. */
#define PLACE_IS_OBJECT 0x80000000U

struct chain_answer {
	uint32_t period;
	bool reached_root;
	uint8_t truncation; /* enum truncation */
	bool was_read;	    /* from the thread's memory */
	uint64_t ticket;
	uint32_t count;
	uint32_t places[]; /* leaf first */
};

struct tasks_request {
	uint32_t period;
	bool is_last; /* of the period */
	uint64_t period_start_ns;
	uint64_t now_ns;
};

/* The goroutines of one kind. Their stack follows, as a chain_answer. */
struct tasks_answer {
	uint32_t period;
	pid_t pid;
	int64_t start_ns; /* from the period's start */
	int64_t end_ns;
	struct polled_counts counts;
	uint32_t state;	  /* enum polled_state */
	uint32_t creator; /* a place */
	char reason[TASK_REASON_BYTES];
};

/* For each name there follow a uint32_t line, then the function and the source with their NULs. */
struct names_answer {
	uint32_t period;
	uint32_t place;
	uint64_t function_start;
	uint64_t count;
};

/* The body follows, padded to 8. */
struct letter {
	uint32_t kind;
	uint32_t bytes;
};

/* Adds a letter whose body is `head` and then `tail`. */
static inline void mail_add(struct buffer *mail, enum letter_kind kind, const void *head,
			    size_t head_bytes, const void *tail, size_t tail_bytes)
{
	struct letter letter = { kind, (uint32_t)(head_bytes + tail_bytes) };

	buffer_add(mail, &letter, sizeof(letter));
	buffer_add(mail, head, head_bytes);
	buffer_add(mail, tail, tail_bytes);
	buffer_add(mail, &(uint64_t){ 0 }, -mail->count % 8);
}

/* The letter at `*offset`, which moves past it; or NULL at the end. */
static inline const struct letter *mail_next(const struct buffer *mail, size_t *offset)
{
	if (*offset >= mail->count)
		return NULL;

	const struct letter *letter = (const void *)(mail->items + *offset);

	*offset += sizeof(*letter) + roundup(letter->bytes, 8);
	return letter;
}

/* Keeps the room for the next letters, unless a burst has made it large. */
static inline void mail_clear(struct buffer *mail)
{
	if (mail->capacity > MAX(MIB, 4 * mail->count))
		vec_free(mail);
	mail->count = 0;
}

static inline void mail_swap(struct buffer *a, struct buffer *b)
{
	struct buffer first = *a;

	*a = *b;
	*b = first;
}
