/*
 * One of a pair of processes that pass a byte to and fro, on descriptors 0 and 1. Each turn works
 * and waits at the end of one of many call paths. After its turns it says so on 3, and sleeps.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TURNS 6
#define PATHS 2048
#define LEAST_DEPTH 12
#define MOST_DEPTH 36
#define DONE_FD 3

typedef int function(uint64_t path, int depth);

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int take_turn(void)
{
	static char words[600][16];
	char byte;

	if (read(STDIN_FILENO, &byte, 1) != 1)
		exit(1);
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		snprintf(words[i], sizeof(*words), "%g", drand48());
	qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	return (int)write(STDOUT_FILENO, &byte, 1);
}

static int descend(uint64_t path, int depth);

#define STEP(n)                                                                 \
	static __attribute__((noinline)) int step_##n(uint64_t path, int depth) \
	{                                                                       \
		char locals[16 + 4 * 0##n];                                     \
                                                                                \
		__asm__ volatile("" : "=m"(locals) : "r"(locals));              \
		return descend(path, depth - 1) + locals[0];                    \
	}
#define NAME(n) step_##n,
#define EIGHT(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4)

ALL(STEP)

static int descend(uint64_t path, int depth)
{
	static function *const steps[] = { ALL(NAME) };

	if (!depth)
		return take_turn();
	path = path * 6364136223846793005ULL + 1;
	return steps[(path >> 33) % (sizeof(steps) / sizeof(*steps))](path, depth);
}

int main(void)
{
	srand48(getpid());
	if (write(DONE_FD, "", 1) != 1)
		return 1;
	for (int turn = 0; turn < TURNS; turn++) {
		uint64_t path = (uint64_t)lrand48() % PATHS;

		descend(path, LEAST_DEPTH + (int)(path % (MOST_DEPTH - LEAST_DEPTH + 1)));
	}
	if (write(DONE_FD, "", 1) != 1)
		return 1;
	pause();
}
