/*
 * Stacks that are hard to unwind. `shapes NAME` runs outer > NAME, and spends a moment under it.
 * With PARKED in the environment, each wait prints a line and lasts for good.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))
#define MOMENT_US 200000

void without_tables(void (*next)(void));

static char **arguments;

FRAME void rest(void)
{
	if (getenv("PARKED")) {
		puts("parked");
		fflush(stdout);
		pause();
	}
	usleep(MOMENT_US);
}

FRAME void plain(void)
{
	rest();
}

FRAME void handler(int number)
{
	(void)number;
	rest();
}

FRAME void in_signal(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

/* Realigning a frame of variable size makes the compiler describe it with expressions. */
FRAME void realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));
	char *variable = alloca(strlen(arguments[0]));

	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
	rest();
}

FRAME void mixed(void)
{
	without_tables(plain);
}

static int has_run_enough(void)
{
	return clock() > 2 * MOMENT_US;
}

FRAME void in_vdso(void)
{
	struct timespec now;

	while (!has_run_enough())
		for (int i = 0; i < 100000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The function does so little that its PLT entry gets a fair part of the samples. */
FRAME void in_plt(void)
{
	while (!has_run_enough())
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("" : : "r"(labs(i)));
}

/* The second library is likely to get the addresses of the first. */
FRAME void unloaded(void)
{
	for (char **name = arguments + 2; *name; name++) {
		char path[64];
		void *library;

		snprintf(path, sizeof(path), "./%s.so", *name);
		library = dlopen(path, RTLD_NOW);
		((void (*)(void (*)(void)))dlsym(library, *name))(rest);
		dlclose(library);
	}
}

FRAME void *survivor(void *unused)
{
	rest();
	return unused;
}

FRAME void main_exits(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}

FRAME void *replace(void *unused)
{
	execv(arguments[2], arguments + 2);
	return unused;
}

FRAME void thread_execs(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, replace, NULL);
	pthread_join(thread, NULL);
}

FRAME void *open_gate(void *unused)
{
	usleep(MOMENT_US);
	close(open("gate", O_WRONLY));
	return unused;
}

/* The child has to open a FIFO before its exec, which keeps the parent inside clone. */
FRAME void spawns(void)
{
	char *command[] = { "true", NULL };
	posix_spawn_file_actions_t actions;
	pthread_t thread;
	pid_t child;

	mkfifo("gate", 0600);
	pthread_create(&thread, NULL, open_gate, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 0, "gate", O_RDONLY, 0);
	if (!posix_spawnp(&child, command[0], &actions, NULL, command, environ))
		waitpid(child, NULL, 0);
}

FRAME void vforks(void)
{
	if (!vfork()) {
		usleep(MOMENT_US);
		_exit(0);
	}
	wait(NULL);
}

FRAME int outer(void)
{
#define SHAPE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { SHAPE(plain),	    SHAPE(in_signal), SHAPE(realigned), SHAPE(mixed),
		       SHAPE(in_vdso),	    SHAPE(in_plt),    SHAPE(unloaded),	SHAPE(main_exits),
		       SHAPE(thread_execs), SHAPE(spawns),    SHAPE(vforks) };

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(arguments[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}

int main(int count, char **words)
{
	arguments = words;
	return count < 2 ? 2 : outer();
}
