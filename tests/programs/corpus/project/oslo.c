/* The serial step: computes for 0.8 s, and writes its own wall time into the header. */
#include <stdio.h>
#include <time.h>

static long read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	long start_us = read_us(CLOCK_MONOTONIC);
	FILE *header = fopen(argv[1], "w");

	while (read_us(CLOCK_PROCESS_CPUTIME_ID) < 800000)
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
	fprintf(header, "#define TOOK_US %ld\n", read_us(CLOCK_MONOTONIC) - start_us);
	return fclose(header);
}
