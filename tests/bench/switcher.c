/*
 * Two threads on one CPU pass a byte through pipes, a dozen frames deep. For each line on stdin, a
 * third prints how many switches they have made.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH 12

static int there[2], back[2];
static volatile long switches;

__attribute__((noinline)) static void hit(int to, int from, int depth)
{
	char ball = 0;

	if (depth)
		hit(to, from, depth - 1);
	else if (write(to, &ball, 1) != 1 || read(from, &ball, 1) != 1)
		abort();
}

static void *serve(void *unused)
{
	(void)unused;
	for (;; switches += 2)
		hit(there[1], back[0], DEPTH);
}

static void *answer(void *unused)
{
	char ball;

	if (read(there[0], &ball, 1) == 1)
		for (;;)
			hit(back[1], there[0], DEPTH);
	return unused;
}

int main(void)
{
	pthread_attr_t pinned;
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (pthread_attr_init(&pinned) || pthread_attr_setaffinity_np(&pinned, sizeof(one), &one) ||
	    pipe(there) || pipe(back) || pthread_create(&thread, &pinned, serve, NULL) ||
	    pthread_create(&thread, &pinned, answer, NULL))
		return 1;
	while (getchar() == '\n') {
		printf("%ld\n", switches);
		fflush(stdout);
	}
	return 0;
}
