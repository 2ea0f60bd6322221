/*
 * What the workloads share. A workload is run as `FAMILY SCENARIO [NUMBER]`, times its own waits,
 * and appends them to the file named by $WORKLOAD_REPORT, for a test to compare with the profile.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

/* A function that tests look for in stacks. GCC would clone it under another name. */
#ifdef __clang__
#define FRAME static __attribute__((noinline))
#else
#define FRAME static __attribute__((noipa))
#endif

struct scenario {
	const char *name;
	void (*run)(long number);
};

/* Each family defines this, and ends it with an empty entry. */
extern const struct scenario scenarios[];

/* Under $WORKLOAD_HELD, says "ready" and waits for a line on stdin, so that a test can attach. */
void await_start(void);

uint64_t now_us(void);
uint64_t cpu_time_us(void);

/* Amounts with the same name add up, across threads and processes. */
void report(const char *name, uint64_t amount);

/* Runs the statement, and reports its wall time under the name of the function that holds it. */
#define TIMED(statement)                                \
	do {                                            \
		uint64_t start_us_ = now_us();          \
		statement;                              \
		report(__func__, now_us() - start_us_); \
	} while (0)

/* Ends the workload with errno's message unless the condition holds. */
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))
__attribute__((noreturn)) void give_up(const char *what);

void doze_us(long duration_us);
void doze_ms(long duration_ms);
/* Uses this much CPU time, however long that takes. */
void burn_ms(long duration_ms);

pthread_t start_thread_named(const char *name, void (*run)(void *), void *argument);
void join_thread(pthread_t thread);
/* Runs the function in a child process, which then exits. */
pid_t start_child(void (*run)(void));
void join_child(pid_t child);
/* Keeps this thread, and those that it starts later, on the CPU where it is now. */
void stay_on_this_cpu(void);
