/* Processes that fork, exec and exit. */
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

FRAME void in_parent(void)
{
	TIMED(doze_ms(100));
}

FRAME void before_exec(void)
{
	TIMED(doze_ms(100));
}

FRAME void after_exec(long duration_ms)
{
	TIMED(doze_ms(duration_ms));
}

FRAME void in_grandchild(void)
{
	TIMED(doze_ms(100));
}

FRAME void heir(void)
{
	join_child(start_child(in_grandchild));
	before_exec();
	execl("/proc/self/exe", "family", "after_exec", "100", NULL);
	give_up("exec");
}

FRAME void generations(long unused)
{
	(void)unused;
	await_start();
	join_child(start_child(heir));
	in_parent();
}

/* Each child is gone before a profiler could read its maps from /proc. */
FRAME void mayflies(long count)
{
	char *argv[] = { "family", "after_exec", "5", NULL };
	pid_t child;

	await_start();
	for (long i = 0; i < count; i++) {
		MUST(posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ) == 0);
		join_child(child);
	}
}

FRAME void elder_grandchild(void)
{
	await_start();
	in_grandchild();
}

FRAME void elder_child(void)
{
	join_child(start_child(elder_grandchild));
}

/* Three generations that all exist before the recording starts. */
FRAME void elders(long unused)
{
	(void)unused;
	join_child(start_child(elder_child));
	in_parent();
}

const struct scenario scenarios[] = {
	{ "generations", generations },
	{ "after_exec", after_exec },
	{ "mayflies", mayflies },
	{ "elders", elders },
	{ 0 },
};
