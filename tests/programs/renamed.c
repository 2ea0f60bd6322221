/* A thread that takes the name of each job. With an argument, it takes that many names instead. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static void compute(long ms)
{
	struct timespec used;

	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < ms);
}

static void *work(void *names)
{
	prctl(PR_SET_NAME, "import");
	usleep(150000);
	prctl(PR_SET_NAME, "crunch");
	compute(100);
	prctl(PR_SET_NAME, "export");
	usleep(100000);
	for (long i = names ? atol(names) : 0; i > 0; i--) {
		char name[32];

		snprintf(name, sizeof(name), "job-%ld", i);
		prctl(PR_SET_NAME, name);
		usleep(1);
	}
	prctl(PR_SET_NAME, "pool");
	return NULL;
}

int main(int count, char **words)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, count > 1 ? words[1] : NULL);
	return pthread_join(thread, NULL);
}
