/* Time in each of the five states. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

FRAME void compute(void)
{
	TIMED(burn_ms(60));
}

FRAME void rest(void)
{
	TIMED(doze_ms(70));
}

FRAME void shift(long rounds)
{
	await_start();
	for (long i = 0; i < rounds; i++) {
		compute();
		rest();
	}
}

FRAME void compete(void *unused)
{
	uint64_t start_us = now_us(), cpu_start_us = cpu_time_us(), used_us;

	(void)unused;
	burn_ms(120);
	used_us = cpu_time_us() - cpu_start_us;
	report("running", used_us);
	report("runnable", now_us() - start_us - used_us);
}

FRAME void rivals(long count)
{
	pthread_t threads[count];

	stay_on_this_cpu();
	await_start();
	for (long i = 0; i < count; i++)
		threads[i] = start_thread_named("rival", compete, NULL);
	for (long i = 0; i < count; i++)
		join_thread(threads[i]);
}

/* The wait for a vfork child is uninterruptible, and unlike a disk's its length can be chosen. */
FRAME void held_by_child(long duration_ms)
{
	pid_t child;

	/* NOLINTBEGIN(clang-analyzer-unix.Vfork): the child only sleeps. */
	await_start();
	TIMED(if ((child = vfork()) == 0) {
		doze_ms(duration_ms);
		_exit(0);
	});
	/* NOLINTEND(clang-analyzer-unix.Vfork) */
	join_child(child);
}

FRAME void stop_self(void)
{
	TIMED(raise(SIGSTOP));
}

FRAME void suspended(long duration_ms)
{
	pid_t child;

	await_start();
	child = start_child(stop_self);
	MUST(waitpid(child, NULL, WUNTRACED) == child);
	doze_ms(duration_ms);
	kill(child, SIGCONT);
	join_child(child);
}

FRAME void spin(long unused)
{
	(void)unused;
	await_start();
	burn_ms(60000);
}

const struct scenario scenarios[] = {
	{ "shift", shift },	    { "rivals", rivals }, { "held_by_child", held_by_child },
	{ "suspended", suspended }, { "spin", spin },	  { 0 },
};
