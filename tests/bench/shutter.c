/*
 * Preloaded into a profiler, this takes its hooks and events off the machine and puts them back. So
 * profiled and bare spells can alternate faster than the machine drifts.
 * It obeys the bytes '0' and '1' on the socket $SHUTTER_FD, and echoes each when it is done.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "bpf/control.h"

#define NS_PER_S 1000000000ULL
#define MAX_HOOKS 16
#define MAX_CPUS 4096
#define MUST(condition) ((condition) ? (void)0 : (perror("shutter: " #condition), abort()))

static struct hook {
	int link;
	int command;
	union bpf_attr attr;
} hooks[MAX_HOOKS];
static int hook_count, last_event, cpus_map, commands;
static _Atomic __u64 closed_at_ns; /* the last time, or 0 */
static sem_t ticks;

static long real_syscall(long number, const long a[6])
{
	static long (*next)(long, ...);

	if (!next)
		next = dlsym(RTLD_NEXT, "syscall");
	return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static int bpf(int command, const union bpf_attr *attr)
{
	return (int)real_syscall(SYS_bpf, (long[6]){ command, (long)attr, sizeof(*attr) });
}

static void note_bpf(int command, const union bpf_attr *attr, uint32_t bytes, int fd)
{
	if (command == BPF_MAP_CREATE && !strcmp(attr->map_name, "cpus"))
		cpus_map = fd;
	if (command != BPF_RAW_TRACEPOINT_OPEN &&
	    (command != BPF_LINK_CREATE || attr->link_create.attach_type != BPF_TRACE_RAW_TP))
		return;
	MUST(hook_count < MAX_HOOKS);

	struct hook *hook = &hooks[hook_count++];

	hook->link = fd;
	hook->command = command;
	memcpy(&hook->attr, attr, bytes < sizeof(*attr) ? bytes : sizeof(*attr));
}

long syscall(long number, ...)
{
	long a[6], result;
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	result = real_syscall(number, a);
	if (result > last_event && number == SYS_perf_event_open)
		last_event = (int)result;
	if (result >= 0 && number == SYS_bpf)
		note_bpf((int)a[0], (const union bpf_attr *)a[1], (uint32_t)a[2], (int)result);
	return result;
}

/* Time behind the shutter must not pay for the stacks that offcpu takes in front of it. */
static void postpone_debts(__u64 closed_ns)
{
	static struct cpu_state cpus[MAX_CPUS];
	static __u64 switches_before;
	__u64 switches = 0;
	__u32 zero = 0;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = cpus_map;
	attr.key = (__u64)&zero;
	attr.value = (__u64)cpus;
	MUST(!bpf(BPF_MAP_LOOKUP_ELEM, &attr));
	for (long cpu = sysconf(_SC_NPROCESSORS_CONF); cpu--;) {
		struct debt *debts = cpus[cpu].debts;

		switches += cpus[cpu].switches;
		debts[DEBT_ORDINARY].waits_due_ns += closed_ns;
		debts[DEBT_ORDINARY].wakers_due_ns += closed_ns;
		debts[DEBT_BRIEF].waits_due_ns += closed_ns / 16 * BRIEF_PACE;
		debts[DEBT_BRIEF].wakers_due_ns += closed_ns / 16 * BRIEF_PACE;
	}
	MUST(!bpf(BPF_MAP_UPDATE_ELEM, &attr));
	/* Hooks that did not come back would look free. */
	MUST(switches > switches_before);
	switches_before = switches;
}

static void set_hook(const struct hook *hook, bool on)
{
	/* The profiler's descriptor stays in use either way. */
	int fd = on ? bpf(hook->command, &hook->attr) : open("/dev/null", O_RDONLY);

	MUST(fd >= 0 && dup2(fd, hook->link) >= 0);
	close(fd);
}

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/*
 * offcpu's main thread waits here between its ticks. Its timers would run on behind the shutter,
 * and crowd a second's work into each spell. So it gets one tick for each 't', and is measured
 * apart.
 */
int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	int (*next)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *) =
		dlsym(RTLD_NEXT, "ppoll");

	if (!closed_at_ns || gettid() != getpid())
		return next(files, count, timeout, mask);
	sem_wait(&ticks);
	return 0;
}

static void *obey(void *unused)
{
	char command;

	while (read(commands, &command, 1) == 1) {
		bool on = command == '1';

		if (command == 't') {
			sem_post(&ticks);
			continue;
		}
		MUST(hook_count);
		if (on && cpus_map)
			postpone_debts(now_ns() - closed_at_ns);
		for (int i = 0; i < hook_count; i++)
			set_hook(&hooks[i], on);
		/* Descriptors of other kinds refuse these. */
		for (int fd = 0; fd <= last_event; fd++)
			ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		if (!on)
			closed_at_ns = now_ns();
		MUST(write(commands, &command, 1) == 1);
	}
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("SHUTTER_FD");
	sigset_t all, before;
	pthread_t thread;

	MUST(number);
	commands = (int)strtol(number, NULL, 10);
	unsetenv("LD_PRELOAD");
	sem_init(&ticks, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	MUST(!pthread_create(&thread, NULL, obey, NULL));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
