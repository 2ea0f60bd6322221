/* The functions of the kernel, of libraries and of runtimes whose meaning offcpu knows. */
#pragma once

#include "profile/reason.h"
#include "recording/model.h"

enum trait {
	/* In the waiter's stack. */
	TRAIT_MUTEX = 1 << 0,	  /* surely taking a lock */
	TRAIT_LOCK = 1 << 1,	  /* has a name that speaks of a lock */
	TRAIT_WORK_LOOP = 1 << 2, /* known to wait for work, and for nothing else */
	TRAIT_CONDITION = 1 << 3,
	TRAIT_GUARD = 1 << 4,  /* waits for a condition, by means of what looks like a lock */
	TRAIT_QUEUE = 1 << 5,  /* takes from a queue, and keeps meanwhile any lock that it has */
	TRAIT_PARKED = 1 << 6, /* where a runtime waits for its locks and its queues alike */
	TRAIT_SEMAPHORE = 1 << 7,
	TRAIT_JOIN = 1 << 8,
	TRAIT_EVENT_LOOP = 1 << 9,
	TRAIT_COMPLETIONS = 1 << 10, /* collects the results of asynchronous I/O */
	TRAIT_REQUEST = 1 << 11,     /* waits for an answer, or for its turn */
	TRAIT_LISTENING = 1 << 12,
	TRAIT_KERNEL_THREAD = 1 << 13,
	TRAIT_CALLBACK = 1 << 14,    /* in code that an event loop called */
	TRAIT_INTERPRETED = 1 << 15, /* its depth says nothing of the program's own calls */
	TRAIT_GIL = 1 << 16,
	TRAIT_PAUSED = 1 << 17,	   /* by the JVM */
	TRAIT_SLEEP = 1 << 18,	   /* a plain sleep, whatever system call it is made of */
	TRAIT_TASK = 1 << 19,	   /* in a piece of work that a pool of threads was given */
	TRAIT_SERVICE = 1 << 20,   /* a runtime's own thread, which runs none of the program */
	TRAIT_OWN_FUTEX = 1 << 21, /* each thread has one futex for all such waits */
	TRAIT_PYTHON = 1 << 22,	   /* its Python functions are known */
	/* In the waker's. */
	TRAIT_RELEASING = 1 << 23,
	TRAIT_SIGNALLING = 1 << 24,
	TRAIT_EXITING = 1 << 25,
	TRAIT_SOCKET_DATA = 1 << 26,
	TRAIT_CONNECTING = 1 << 27,
	TRAIT_INTERRUPTING = 1 << 28, /* delivers a signal, or ends the process */
	TRAIT_DISK_DONE = 1 << 29,
	TRAIT_IO_WORKER = 1 << 30, /* does for io_uring the file operations that block */
};

/* Under a server's handler of one request. An enum has no room for this bit. */
#define TRAIT_HANDLER (1U << 31)

#define PLAIN_NAME_BYTES 256

/*
 * A name without spaces, template arguments or Rust's brackets, and cut to fit:
 * "<a::B<T> as C>::f::<U>" is "a::B::f".
 */
void known_names_plain(const char *name, char plain[PLAIN_NAME_BYTES]);

/* The bits of enum trait that a function, or any code in a file, gives to the stacks under it. */
uint32_t known_names_traits(enum frame_kind kind, const char *function);
/* Those that a managed function gives only where it has called no other. */
uint32_t known_names_innermost_traits(const char *function);
/* True of a managed function that does not count as another, for that purpose. */
bool known_names_only_waits(const char *function);
uint32_t known_names_file_traits(const char *file_name);

/*
 * Of a stack's kernel functions, the most urgent gives the reason. 0 is for those that give none.
 */
uint32_t known_names_urgency(const char *function);
enum reason known_names_reason(uint32_t urgency);
