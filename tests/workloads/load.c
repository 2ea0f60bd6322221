/* Heavy loads, and steady ones to be profiled while something else goes wrong. */
#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

/* Longer than the threshold can grow, so a wait of this length is never sampled away. */
#define LONG_NAP_MS 1050
#define THREAD_STACK_BYTES (256 * 1024)
#define FLURRY_THREADS 64
#define BLINK_MS 100
#define PATHS 100000

static sem_t start_line;
static long team_size, rounds;
/* Thousands of threads cannot each open the report within a low limit on descriptors. */
static _Atomic uint64_t timed_us, switches;

static void doze_until_us(uint64_t when_us)
{
	struct timespec when = { (time_t)(when_us / 1000000), (long)(when_us % 1000000 * 1000) };

	errno = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, NULL);
	MUST(errno == 0);
}

/* Each member gets its index, and waits at the start line until `start` lets it go. */
static void run_team(long size, void (*run)(void *), void (*start)(void))
{
	pthread_t *threads = calloc(size, sizeof(*threads));
	pthread_attr_t small;

	MUST(threads);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_BYTES);
	pthread_setattr_default_np(&small);
	sem_init(&start_line, 0, 0);
	team_size = size;
	for (long i = 0; i < size; i++)
		threads[i] = start_thread_named("member", run, (void *)i);
	await_start();
	start();
	for (long i = 0; i < size; i++)
		join_thread(threads[i]);
	free(threads);
	report("timed", timed_us);
}

FRAME void long_nap(void)
{
	uint64_t start_us = now_us();

	doze_ms(LONG_NAP_MS);
	timed_us += now_us() - start_us;
}

static void nap_once(void *unused)
{
	(void)unused;
	sem_wait(&start_line);
	long_nap();
}

static void start_at_once(void)
{
	for (long i = 0; i < team_size; i++)
		sem_post(&start_line);
}

static void crowd(long threads)
{
	run_team(threads, nap_once, start_at_once);
}

static pthread_barrier_t gate;
static long gate_shut_ms = LONG_NAP_MS;

FRAME void await_gate(void *unused)
{
	(void)unused;
	pthread_barrier_wait(&gate);
}

/* One system call wakes them all, from a large frame. */
FRAME void open_gate(void)
{
	volatile char frame[24 * 1024];

	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = 0;
	doze_ms(gate_shut_ms);
	pthread_barrier_wait(&gate);
}

static void stampede(long threads)
{
	pthread_barrier_init(&gate, NULL, threads + 1);
	run_team(threads, await_gate, open_gate);
}

/* The waits are shorter than the threshold to which their own wake-ups raise it. */
static void broadcast(long threads)
{
	gate_shut_ms = 100;
	stampede(threads);
}

static uint64_t count_switches(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage) == 0);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

FRAME void flutter(void)
{
	uint64_t start_us = now_us();

	for (long i = 0; i < rounds; i++)
		doze_us(900);
	timed_us += now_us() - start_us;
}

static void *live_flurry(void *born_us)
{
	prctl(PR_SET_NAME, "member");
	flutter();
	switches += count_switches();
	report("lifetime", now_us() - *(uint64_t *)born_us);
	return NULL;
}

/* Each thread waits about a thousand times a second. */
static void flurry(long waits)
{
	pthread_t threads[FLURRY_THREADS];
	uint64_t born_us[FLURRY_THREADS];

	rounds = waits / FLURRY_THREADS;
	await_start();
	for (int i = 0; i < FLURRY_THREADS; i++) {
		born_us[i] = now_us();
		MUST(pthread_create(&threads[i], NULL, live_flurry, &born_us[i]) == 0);
	}
	for (int i = 0; i < FLURRY_THREADS; i++)
		join_thread(threads[i]);
	report("timed", timed_us);
	report("switches", switches);
}

FRAME void blink(long unused)
{
	(void)unused;
	TIMED(doze_ms(BLINK_MS));
}

/* Forks and execs a process each millisecond, or as fast as the machine can. */
static void swarm(long processes)
{
	char *argv[] = { "load", "blink", NULL };
	pid_t child;

	await_start();

	uint64_t start_us = now_us();

	for (long i = 0; i < processes; i++) {
		doze_until_us(start_us + i * 1000);
		errno = posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ);
		MUST(errno == 0);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	}
	while (wait(NULL) > 0)
		;
}

static void spell(long number, long place);

#define DIGIT(digit)                                      \
	FRAME void digit_##digit(long number, long place) \
	{                                                 \
		spell(number, place / 10);                \
	}

/* clang-format off */
DIGIT(0) DIGIT(1) DIGIT(2) DIGIT(3) DIGIT(4) DIGIT(5) DIGIT(6) DIGIT(7) DIGIT(8) DIGIT(9)

static void (*const digits[])(long, long) = {
	digit_0, digit_1, digit_2, digit_3, digit_4, digit_5, digit_6, digit_7, digit_8, digit_9,
};
/* clang-format on */

/* Waits under a stack whose frames are the number's digits. */
static void spell(long number, long place)
{
	if (place)
		digits[number / place % 10](number, place);
	else
		long_nap();
}

static void walk_paths(void *index)
{
	sem_wait(&start_line);
	for (long number = (long)index; number < PATHS; number += team_size)
		spell(number, PATHS / 10);
}

/* Spreads the team's waits evenly over time. */
static void start_in_turn(void)
{
	for (long i = 0; i < team_size; i++) {
		sem_post(&start_line);
		doze_us(LONG_NAP_MS * 1000L / team_size);
	}
}

static void maze(long threads)
{
	run_team(threads, walk_paths, start_in_turn);
}

/* Its frame makes each record large, so that a small ring soon fills. */
FRAME void step(void)
{
	volatile char ballast[8192];

	ballast[0] = 0;
	doze_ms(4 + ballast[0]);
	burn_ms(1);
}

/* Steps until there is input. */
FRAME void steady(long unused)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	(void)unused;
	await_start();
	TIMED(do step(); while (poll(&input, 1, 0) == 0));
}

FRAME void work(long duration_ms)
{
	TIMED(burn_ms(duration_ms));
}

FRAME void rest(long duration_ms)
{
	TIMED(doze_ms(duration_ms));
}

FRAME void first_half(void)
{
	burn_ms(300);
}

FRAME void second_half(void)
{
	burn_ms(300);
}

/* Runs two equal halves when the test says so, under a frame that makes each record large. */
FRAME void halves(long unused)
{
	char ballast[28000];

	__asm__ volatile("" : : "r"(ballast), "r"(unused) : "memory");
	await_start();
	first_half();
	await_start();
	second_half();
	await_start();
}

/* The first rest gives a profiler time to notice the exec. */
static void errand(long duration_ms)
{
	report("euid", geteuid());
	rest(duration_ms);
	work(duration_ms);
}

FRAME void original(void)
{
	pause();
}

FRAME void impostor(void)
{
	prctl(PR_SET_NAME, "impostor");
	for (;;)
		step();
}

static void kill_child(pid_t child)
{
	MUST(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

/* As the init of a pid namespace: starts two children, then gives the first one's pid away. */
static void succession(long unused)
{
	pid_t first = start_child(original), second = start_child(original);
	struct clone_args same_pid = { .exit_signal = SIGCHLD,
				       .set_tid = (uintptr_t)&first,
				       .set_tid_size = 1 };

	(void)unused;
	report("first", first);
	report("second", second);
	await_start();
	doze_ms(200);
	kill_child(first);

	long heir = syscall(SYS_clone3, &same_pid, sizeof(same_pid));

	if (heir == 0)
		impostor();
	MUST(heir == first);
	rest(500);
	kill_child(second);
	await_start();
	MUST(waitpid(first, NULL, WNOHANG) == 0);
}

const struct scenario scenarios[] = {
	{ "crowd", crowd },	      { "stampede", stampede },	  { "flurry", flurry },
	{ "swarm", swarm },	      { "blink", blink },	  { "maze", maze },
	{ "steady", steady },	      { "halves", halves },	  { "errand", errand },
	{ "succession", succession }, { "broadcast", broadcast }, { 0 },
};
