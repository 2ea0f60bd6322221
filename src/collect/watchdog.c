#include "collect/watchdog.h"

#include <time.h>

#define MAX_JOB_NS (60 * NS_PER_S)
/* A longer gap between looks may mean that all of offcpu was stopped, the watched thread too. */
#define MAX_GAP_NS (200 * NS_PER_MS)

void watchdog_init(struct watchdog *watchdog, pthread_t thread)
{
	*watchdog = (struct watchdog){ 0 };
	pthread_getcpuclockid(thread, &watchdog->clock);
}

void watchdog_look(struct watchdog *watchdog, uint64_t now_ns, uint64_t given, uint64_t done)
{
	uint64_t gap_ns = MIN(now_ns - watchdog->looked_ns, MAX_GAP_NS);
	bool same_job = given != done && done == watchdog->done;
	struct timespec cpu = { 0 };

	if (same_job)
		clock_gettime(watchdog->clock, &cpu);

	uint64_t cpu_ns = cpu.tv_sec * NS_PER_S + cpu.tv_nsec;

	watchdog->same_job_ns = same_job ? watchdog->same_job_ns + gap_ns : 0;
	watchdog->blocked_ns =
		same_job && cpu_ns == watchdog->cpu_ns ? watchdog->blocked_ns + gap_ns : 0;
	watchdog->looked_ns = now_ns;
	watchdog->cpu_ns = cpu_ns;
	watchdog->done = done;
}

bool watchdog_has_hung(const struct watchdog *watchdog, uint64_t patience_ns)
{
	return watchdog->blocked_ns >= patience_ns || watchdog->same_job_ns >= MAX_JOB_NS;
}
