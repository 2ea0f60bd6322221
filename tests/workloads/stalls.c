/* A steady worker that is held up once, for a given number of milliseconds. */
#include "workload.h"

#define CALM_TURNS 70

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;

FRAME void calm(void)
{
	for (int i = 0; i < CALM_TURNS; i++)
		doze_ms(10);
}

FRAME void rehash(long length_ms)
{
	for (uint64_t end_us = now_us() + length_ms * 1000; now_us() < end_us;)
		continue;
}

static void computing(long length_ms)
{
	calm();
	TIMED(rehash(length_ms));
	calm();
}

FRAME void look_up(void *unused)
{
	(void)unused;
	TIMED(pthread_mutex_lock(&table));
	pthread_mutex_unlock(&table);
}

static void locked(long length_ms)
{
	calm();
	pthread_mutex_lock(&table);

	pthread_t reader = start_thread_named("reader", look_up, NULL);

	doze_ms(length_ms);
	pthread_mutex_unlock(&table);
	join_thread(reader);
	calm();
}

const struct scenario scenarios[] = {
	{ "computing", computing },
	{ "locked", locked },
	{ 0 },
};
