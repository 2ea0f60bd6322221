/* Sleeps and then computes below a known number of frames of 4 KiB, in two threads in turn. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline, noclone))

FRAME static void bottom(void)
{
	clock_t start;

	for (int i = 0; i < 4; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 50000000 }, NULL);
	for (start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		continue;
}

FRAME static void descend(long depth)
{
	char ballast[4096];

	if (depth > 1)
		descend(depth - 1);
	else
		bottom();
	__asm__ volatile("" : : "r"(ballast) : "memory");
}

FRAME static void *second(void *depth)
{
	descend(atol(depth));
	return NULL;
}

int main(int count, char **arguments)
{
	pthread_t thread;

	if (count != 2)
		return 1;
	descend(atol(arguments[1]));
	return pthread_create(&thread, NULL, second, arguments[1]) || pthread_join(thread, NULL);
}
