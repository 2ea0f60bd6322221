/* Planted problems with mutexes. */
#include <stdio.h>
#include <time.h>

#include "asking.h"

#define CROWD 200
#define BYSTANDERS 8

static pthread_mutex_t danube = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t tigris = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t volga = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int finished;

FRAME void alder(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
}

static void visit_now_and_then(void *unused)
{
	while (!finished) {
		alder(&danube);
		doze_ms(30);
	}
}

/* With a port, the time goes to a backend. */
FRAME void birch(long port)
{
	if (port)
		ask(port, NULL);
	else
		doze_ms(250);
}

/* The holder's time outside the lock holds up nobody. */
FRAME void cedar(void)
{
	doze_ms(80);
}

static void convoy(long port)
{
	static char names[CROWD][16];
	pthread_t crowd[CROWD];

	await_start();
	for (int i = 0; i < CROWD; i++) {
		snprintf(names[i], sizeof(names[i]), "finch-%d", i);
		crowd[i] = start_thread_named(names[i], visit_now_and_then, NULL);
	}
	for (int i = 0; i < 4; i++) {
		cedar();
		pthread_mutex_lock(&danube);
		birch(port);
		pthread_mutex_unlock(&danube);
	}
	finished = 1;
	for (int i = 0; i < CROWD; i++)
		join_thread(crowd[i]);
}

static pthread_barrier_t all_hold_one;

FRAME void hazel(void *argument)
{
	pthread_mutex_t **pair = argument;

	pthread_mutex_lock(pair[0]);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(pair[1]);
}

static void stand_by(void *mutex)
{
	alder(mutex);
}

/* Each of three threads holds one mutex and wants the next. The others only want the first. */
static void ring(long unused)
{
	pthread_mutex_t *mutexes[] = { &danube, &tigris, &volga, &danube };
	const char *names[] = { "heron", "ibis", "stork" };

	pthread_barrier_init(&all_hold_one, NULL, 4);
	for (int i = 0; i < 3; i++)
		start_thread_named(names[i], hazel, &mutexes[i]);
	pthread_barrier_wait(&all_hold_one);
	for (int i = 0; i < BYSTANDERS; i++)
		start_thread_named("finch", stand_by, &danube);
	await_start();
}

static pthread_barrier_t held;

FRAME void larch(void)
{
	doze_ms(200);
}

static void hold_once(void *unused)
{
	pthread_mutex_lock(&tigris);
	pthread_barrier_wait(&held);
	larch();
	pthread_mutex_unlock(&tigris);
}

FRAME void maple(void)
{
	doze_ms(2);
}

/* Of 500 requests, one finds the mutex held. The others' sleeps add up to five times as much. */
static void one_in_500(long unused)
{
	struct timespec now;

	pthread_barrier_init(&held, NULL, 2);
	await_start();
	for (int i = 0; i < 500; i++) {
		if (i == 310) {
			start_thread_named("heron", hold_once, NULL);
			pthread_barrier_wait(&held);
			clock_gettime(CLOCK_REALTIME, &now);
			report("began", now.tv_sec * 1000000ULL + now.tv_nsec / 1000);
			TIMED(alder(&tigris));
		} else {
			alder(&tigris);
		}
		maple();
	}
}

FRAME void fern(void)
{
	FILE *child = popen("sleep 0.25", "r");

	MUST(child && fgetc(child) == EOF && pclose(child) == 0);
}

static void hold_for_a_child(void *unused)
{
	pthread_mutex_lock(&tigris);
	pthread_barrier_wait(&held);
	fern();
	pthread_mutex_unlock(&tigris);
}

/* The holder does not sleep itself: it waits for a child that does. */
static void second_hand(long unused)
{
	pthread_barrier_init(&held, NULL, 2);
	await_start();
	start_thread_named("heron", hold_for_a_child, NULL);
	pthread_barrier_wait(&held);
	alder(&tigris);
}

const struct scenario scenarios[] = {
	{ "second_hand", second_hand },
	{ "convoy", convoy },
	{ "ring", ring },
	{ "one_in_500", one_in_500 },
	{ 0 },
};
