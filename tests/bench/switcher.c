/*
 * Two threads on one CPU pass a byte through pipes, a dozen frames deep. For each line on stdin
 * they play one round, and print the nanoseconds per switch of its quickest twentieth.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEPTH 12
#define BATCHES 240
#define TRIPS 250

static int there[2], back[2];

__attribute__((noinline)) static void hit(int to, int from, int depth)
{
	char ball = 0;

	if (depth)
		hit(to, from, depth - 1);
	else if (write(to, &ball, 1) != 1 || read(from, &ball, 1) != 1)
		abort();
}

static void *partner(void *unused)
{
	char ball;

	if (read(there[0], &ball, 1) == 1)
		for (;;)
			hit(back[1], there[0], DEPTH);
	return unused;
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	return (int)(*(const long *)left - *(const long *)right);
}

int main(void)
{
	long batches[BATCHES];
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back) ||
	    pthread_create(&thread, NULL, partner, NULL))
		return 1;
	while (getchar() == '\n') {
		for (int batch = 0; batch < BATCHES; batch++) {
			long began_ns = now_ns();

			for (int trip = 0; trip < TRIPS; trip++)
				hit(there[1], back[0], DEPTH);
			batches[batch] = (now_ns() - began_ns) / (2 * TRIPS);
		}
		qsort(batches, BATCHES, sizeof(*batches), compare);
		printf("%ld %d\n", batches[BATCHES / 20], 2 * TRIPS * BATCHES);
		fflush(stdout);
	}
	return 0;
}
