/* Threads and processes that are born, exec and die side by side, as fast as they can. */
#include <unistd.h>

#include "workload.h"

#define PARENTS 8

static void run_parents(void (*parent)(void *), long count)
{
	pthread_t threads[PARENTS];

	await_start();
	for (int i = 0; i < PARENTS; i++)
		threads[i] = start_thread_named("parent", parent, &count);
	for (int i = 0; i < PARENTS; i++)
		join_thread(threads[i]);
}

FRAME void *live_briefly(void *unused)
{
	doze_us(100);
	return unused;
}

static void run_brief_thread(void)
{
	pthread_t thread;

	MUST(pthread_create(&thread, NULL, live_briefly, NULL) == 0);
	join_thread(thread);
}

FRAME void become_heir(void)
{
	doze_ms(1);
	execl("/proc/self/exe", "churn", "heir", NULL);
	give_up("exec");
}

/* The kernel renames a thread early in an exec. Only the new program can have this name. */
FRAME void heir(long unused)
{
	(void)unused;
	doze_ms(1);
	pthread_setname_np(pthread_self(), "heir");
}

FRAME void start_threads(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		run_brief_thread();
}

FRAME void start_programs(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		join_child(start_child(become_heir));
}

FRAME void start_both(void *pause_ms)
{
	for (;;) {
		run_brief_thread();
		join_child(start_child(become_heir));
		doze_ms(*(long *)pause_ms);
	}
}

/* Not for ever: on a slow machine it leaves the others no time. */
FRAME void heckle(void *unused)
{
	(void)unused;
	for (int i = 0; i < 4000; i++)
		doze_ms(1);
}

/* Each parent starts this many threads, one after another. */
FRAME void threads(long count)
{
	run_parents(start_threads, count);
}

/* Each parent forks this many children, which exec. */
FRAME void execs(long count)
{
	/* Its wake-ups preempt the children, now and then in the middle of a hook. */
	start_thread_named("heckler", heckle, NULL);
	run_parents(start_programs, count);
}

/* Both, until it is killed. */
FRAME void endless(long pause_ms)
{
	run_parents(start_both, pause_ms);
}

const struct scenario scenarios[] = {
	{ "threads", threads }, { "execs", execs }, { "endless", endless }, { "heir", heir }, { 0 },
};
