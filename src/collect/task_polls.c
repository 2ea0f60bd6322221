#include "collect/task_polls.h"

#include <time.h>

/* Polling takes 0.8% of a CPU, which leaves some of the 1% for recording what it finds. */
#define PAUSE_FACTOR 125
/* The budget of this much time can be saved up, for the first poll of a program. */
#define SAVINGS_NS NS_PER_S
/* Pauses vary, so that polls do not fall into step with a program's timers. */
#define MAX_JITTER_NS (80 * NS_PER_MS)

static uint64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

bool task_polls_begin(struct task_polls *polls, const struct tasks_request *request,
		      uint64_t *start_ns)
{
	*start_ns = MAX(polls->told_ns, request->period_start_ns);
	if (!request->is_last && request->now_ns < polls->next_ns)
		return false;
	polls->told_ns = request->now_ns;
	polls->cpu_before_ns = cpu_ns();
	return *start_ns < request->now_ns;
}

void task_polls_end(struct task_polls *polls, const struct tasks_request *request)
{
	uint64_t now_ns = request->now_ns;

	polls->paid_ns = MAX(polls->paid_ns, minus_or_zero(now_ns, SAVINGS_NS)) +
			 PAUSE_FACTOR * (cpu_ns() - polls->cpu_before_ns);
	polls->next_ns = MAX(polls->paid_ns, now_ns) + rand_r(&polls->seed) % MAX_JITTER_NS;
}
