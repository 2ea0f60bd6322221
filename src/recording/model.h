/*
 * What a recording holds. Items refer to each other by their place in a table, and times count from
 * the start of the recording.
 */
#pragma once

#include "recording/state.h"

#define NO_THREAD UINT32_MAX
#define EMPTY_STRING 0
#define EMPTY_STACK 0
#define NO_OBJECT 0
#define NO_ALIAS 0
#define EVENTS_MAX 8
#define LABELS_MAX 32
#define NOTES_MAX 8
/* Deeper than any stack that can be captured. */
#define STACK_MAX_DEPTH 8192

#define MARKER_TRUNCATED "[truncated]"
#define MARKER_GAP "[native gap]" /* in a stack whose managed frames are whole */
#define MARKER_UNKNOWN "[unknown]"
#define MARKER_UNSAMPLED "[unsampled]"
#define MARKER_LOST "[lost]"
#define MARKER_OTHER_NAMES "[other names]" /* of threads, past the limit */
#define MARKER_UNREAD "[unread]"	   /* user frames that could not be read in time */

/* Each uint32_t here but the counts and the pid is a string. */
struct run_info {
	uint64_t began_unix_ns;
	uint64_t sample_interval_ns; /* of running time; 0 if the first event does not tell */
	uint32_t target;
	uint32_t host;
	uint32_t kernel;
	uint32_t machine;
	uint32_t boot_id;
	uint32_t recorder; /* offcpu's version */
	uint32_t resume_hook;
	uint32_t event_count;
	uint32_t events[EVENTS_MAX];
	uint32_t label_count;
	uint32_t labels[LABELS_MAX][2];
	uint32_t launched_pid; /* of the command that offcpu ran, or 0 */
};

struct code_file {
	uint32_t path;
	uint32_t build_id;
};

enum frame_kind {
	FRAME_MARKER,
	FRAME_USER,
	FRAME_JIT,
	FRAME_KERNEL,
	FRAME_KIND_COUNT,
};

struct frame_name {
	uint32_t function;
	uint32_t source;
	uint32_t line;
};

/* Why a stack is cut, as the address of its MARKER_TRUNCATED. */
enum truncation {
	TRUNCATED_UNTOLD,
	TRUNCATED_BY_DEPTH, /* the callers lie beyond the copy */
	TRUNCATED_BY_CODE,  /* nothing tells where the caller is */
	TRUNCATED_BY_ABI,   /* the process is a 32-bit one */
	TRUNCATION_COUNT,
};

struct frame {
	uint32_t kind;
	uint32_t file; /* a code_file; file 0 has an empty path */
	uint64_t address;
	uint64_t function_start; /* stands in for a name where there is none */
	uint32_t first_name;	 /* the function, then those inlined into it */
	uint32_t name_count;
	bool is_interpreter; /* a runtime's machinery between two of its functions; never a leaf */
};

static inline bool frame_is_user(const struct frame *frame)
{
	return frame->kind == FRAME_USER || frame->kind == FRAME_JIT;
}

/* A stack is its leaf and the stack of its caller. Kernel frames continue the user's. */
struct stack {
	uint32_t caller;
	uint32_t frame;
};

enum object_kind {
	OBJECT_OTHER, /* such as a terminal, an eventfd, or a socket that is none of those below */
	OBJECT_FILE,
	OBJECT_PEER,   /* a connection that this side opened */
	OBJECT_CLIENT, /* the connections that were accepted on one local address */
	OBJECT_LISTENER,
	OBJECT_LOCK, /* a futex in one process, which may as well be a condition or a semaphore */
	OBJECT_PIPE,
	OBJECT_CHILD,
	OBJECT_TASK, /* what had the CPU that a thread waited for */
	OBJECT_KIND_COUNT,
};

static inline const char *object_kind_name(enum object_kind kind)
{
	static const char *const names[OBJECT_KIND_COUNT] = {
		"other", "file", "peer", "client", "listener", "lock", "pipe", "child", "task",
	};

	return names[kind];
}

/* The name and the symbol of each futex of which CPython's GIL is made. */
#define GIL_NAME "GIL"

/* What a thread waited on. */
struct object {
	uint32_t kind;
	uint32_t name;
	uint32_t symbol; /* a string: the variable that holds a lock, without any offset */
	uint32_t pid;	 /* of a lock's or task's process, or a pipe's or child's other one; or 0 */
	bool many;	 /* it stands for all those of its kind that came after the limit */
};

enum sample_kind {
	SAMPLE_WAIT,
	SAMPLE_EVENT,
	SAMPLE_LOST, /* `amount` ns in `state`, somewhere between start and end */
};

#define SAMPLE_KIND_COUNT (SAMPLE_LOST + 1)

enum wait_flag {
	WAITED_FOR_IO = 0x1,
	WAITED_DRAWN_BLOCKED = 0x2, /* see wait_weigh */
	WAITED_PREEMPTED = 0x4,
	WAITED_EARLIER = 0x8,	  /* an earlier period has counted this wait */
	WAITED_OPEN = 0x10,	  /* it had not ended when the recording did */
	WAITED_LIKE_MUTEX = 0x20, /* its system call's arguments were those of a glibc mutex */
	WAITED_TIMED_OUT = 0x40,  /* its own time limit ended it */
	WAITED_WITH_LIMIT = 0x80, /* its system call had a time limit */
	WAITED_TO_WRITE = 0x100,  /* for room in its object, and not for something to read */
	WAITED_ALL_FLAGS = 0x1ff,
};

enum waker_kind {
	WAKER_NONE,
	WAKER_THREAD,
	WAKER_INTERRUPT,
	WAKER_KIND_COUNT,
};

struct waker {
	uint32_t kind;
	uint32_t thread; /* NO_THREAD unless it was profiled too */
	uint32_t name;	 /* for one that was, see recording_name_then */
	uint32_t stack;	 /* EMPTY_STACK if unknown */
};

/* Who held the lock as the wait ended, or when the recording did. */
struct holder {
	uint32_t tid; /* 0 if unknown. For a file lock it is a pid. It need not be profiled. */
	uint32_t name;
};

struct sample {
	enum sample_kind kind;
	uint32_t thread;
	uint32_t name; /* of the thread; see recording_name_then */
	uint32_t stack;
	/* A wait is in `state` until woken, then runnable. It may reach outside the recording. */
	int64_t start_ns;
	int64_t woken_ns;
	int64_t end_ns;
	uint32_t state;
	uint32_t flags;
	uint64_t threshold_ns;
	uint64_t throttled_ns;
	struct waker waker;
	uint32_t object;
	uint32_t rival; /* an object: the task that had the CPU just before this thread got it */
	struct holder holder;
	uint32_t event;
	uint32_t halvings; /* of the event's rate, below the one that the run_info states */
	uint64_t amount;   /* an event's period */
};

/*
 * The goroutines of one process that one poll found alike: in one state, for one reason, on one
 * stack, from one creator. Their time is an estimate, and no part of any thread's.
 */
struct task_sample {
	uint32_t thread; /* any of the process's, but the same one at each poll */
	uint32_t stack;
	uint32_t creator; /* a stack of one frame, the `go` statement; or EMPTY_STACK */
	uint32_t reason;  /* a string, in the runtime's own words: "chan receive" */
	uint32_t state;	  /* STATE_SLEEPING if parked */
	int64_t start_ns; /* the time that the poll stands for, which it ends */
	int64_t end_ns;
	uint64_t count;
	uint64_t ns; /* of them all; as a rule, count times the time from start to end */
	/* Of the count, since the poll before. Both are 0 at the first poll, or if unknown. */
	uint64_t arrived; /* those that have run, or are new */
	uint64_t born;	  /* those that are new */
	uint32_t object;  /* the connection or listener that they all wait on, if it is known */
	uint32_t kind;	  /* set by the reader: the number of its task_kind */
};

/* What the samples of goroutines that are alike have in common, from poll to poll. */
struct task_kind {
	uint32_t thread;
	uint32_t stack;
	uint32_t creator;
	uint32_t reason;
	uint32_t state;
	uint32_t object;
};

static inline struct task_kind task_kind_of(const struct task_sample *tasks)
{
	return (struct task_kind){ tasks->thread, tasks->stack, tasks->creator,
				   tasks->reason, tasks->state, tasks->object };
}

/* A thread's exact totals at one time. Each replaces the one before. */
struct thread_status {
	uint32_t name;
	int64_t at_ns;
	bool ended;
	uint32_t state; /* in which it stays until the next status */
	uint64_t waits;
	uint64_t ns[STATE_COUNT];
	bool has_open_wait;
	struct sample open_wait;
};

/* One of the names of a thread that was renamed. */
struct alias {
	uint32_t name;
	uint32_t earlier; /* the same thread's alias before this one, or NO_ALIAS */
};

/* One thread running one program: an exec starts another, with the same identity. */
struct thread {
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* of its process; 0 if unknown */
	uint64_t identity;   /* unique within one boot of one host */
	int64_t start_ns;
	uint32_t creator_tid; /* 0 if unknown */
	uint32_t command;     /* a string: its process's program and arguments; or empty */
	struct thread_status last;
	uint32_t alias;	     /* its latest, or NO_ALIAS if it has one name throughout */
	uint32_t first_name; /* if it has aliases */
	uint32_t part;
	bool has_tasks; /* its process's goroutines are filed under it */
};

enum ending {
	ENDING_UNKNOWN,
	ENDING_DURATION,
	ENDING_PERIOD,
	ENDING_SIGNAL,
	ENDING_TARGETS_GONE,
	ENDING_ERROR,
	ENDING_COUNT,
};

/* Written at every flush: all that happened up to at_ns is in the file. */
struct mark {
	int64_t at_ns;
	bool final;
	uint32_t sampler; /* a string */
	uint64_t lost_records;
	uint64_t lost_samples; /* those of lost_records that were not about waits */
	uint64_t throttles;
	uint64_t untracked_threads;
	uint64_t overflow_threads;
	uint64_t skipped_hooks;
	uint64_t unseen_wakeups;
	uint64_t skipped_children; /* processes that the targets had started before, left out */
	uint32_t ending;
};
