#include "workload.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct thread_start {
	const char *name;
	void (*run)(void *);
	void *argument;
};

void give_up(const char *what)
{
	err(1, "%s", what);
}

void await_start(void)
{
	char line;

	if (!getenv("WORKLOAD_HELD"))
		return;
	MUST(dprintf(STDOUT_FILENO, "ready\n") > 0);
	MUST(read(STDIN_FILENO, &line, 1) == 1);
}

static uint64_t read_clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

uint64_t now_us(void)
{
	return read_clock_us(CLOCK_MONOTONIC);
}

uint64_t cpu_time_us(void)
{
	return read_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

void report(const char *name, uint64_t amount)
{
	const char *path = getenv("WORKLOAD_REPORT");
	int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0644) : dup(STDERR_FILENO);

	MUST(dprintf(fd, "%s %llu\n", name, (unsigned long long)amount) > 0);
	close(fd);
}

void doze_us(long duration_us)
{
	struct timespec duration = { duration_us / 1000000, duration_us % 1000000 * 1000 };

	/* Not retried: a profiler that interrupts its target's sleep must fail the test. */
	MUST(nanosleep(&duration, NULL) == 0);
}

void doze_ms(long duration_ms)
{
	doze_us(duration_ms * 1000);
}

void burn_ms(long duration_ms)
{
	uint64_t end_us = cpu_time_us() + duration_ms * 1000;

	while (cpu_time_us() < end_us)
		for (int i = 0; i < 200000; i++)
			__asm__ volatile("");
}

static void *enter_thread(void *argument)
{
	struct thread_start start = *(struct thread_start *)argument;

	free(argument);
	pthread_setname_np(pthread_self(), start.name);
	start.run(start.argument);
	return NULL;
}

pthread_t start_thread_named(const char *name, void (*run)(void *), void *argument)
{
	struct thread_start *start = malloc(sizeof(*start));
	pthread_t thread;

	MUST(start);
	*start = (struct thread_start){ name, run, argument };
	errno = pthread_create(&thread, NULL, enter_thread, start);
	MUST(errno == 0);
	/* A test that attaches next must find the name, even if the thread has yet to run. */
	pthread_setname_np(thread, name);
	return thread;
}

void join_thread(pthread_t thread)
{
	errno = pthread_join(thread, NULL);
	MUST(errno == 0);
}

pid_t start_child(void (*run)(void))
{
	pid_t child = fork();

	MUST(child >= 0);
	if (child == 0) {
		run();
		_exit(0);
	}
	return child;
}

void join_child(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0) == child && status == 0);
}

void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
}

int main(int argc, char **argv)
{
	for (const struct scenario *scenario = scenarios; argc > 1 && scenario->name; scenario++) {
		if (strcmp(scenario->name, argv[1]) == 0) {
			scenario->run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
			return 0;
		}
	}
	errx(2, "usage: %s SCENARIO [NUMBER]", argv[0]);
}
