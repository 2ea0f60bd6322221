/*
 * Waits and works at once in threads whose code has no unwind table: in musl, in assembly, in
 * functions that never return, and on a fiber's stack.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define MOMENT_US 300000

void assembly_leaf(long turns);
void on_fiber(void (*entry)(void), char *top, void (*base)(void));
void fiber_base(void);

__asm__(".text\n"
	".type assembly_leaf, @function\n"
	"assembly_leaf: push %rbx; mov %rdi, %rbx\n"
	"1: dec %rbx; jnz 1b; pop %rbx; ret\n"
	".size assembly_leaf, . - assembly_leaf\n"
	"on_fiber: mov %rsi, %rsp; push %rdx; jmp *%rdi\n"
	".fill 8, 1, 0x90\n"
	"fiber_base: ud2\n");

FRAME static void rest(void)
{
	usleep(MOMENT_US);
}

FRAME static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FRAME static void work(void)
{
	int numbers[64];
	char text[64];

	for (int i = 0; i < 64; i++)
		numbers[i] = rand() % 1000;
	qsort(numbers, 64, sizeof(*numbers), compare);
	for (int i = 0; i < 16; i++)
		snprintf(text, sizeof(text), "%d %g", numbers[i], numbers[i] / 7.0);
	free(calloc(numbers[9], 100));
	assembly_leaf(10000);
}

/* The kernel's copy of a stack ends at a page that was never touched, as in printf's buffers. */
FRAME static void touch_stack(void)
{
	char bytes[16384];

	memset(bytes, 1, sizeof(bytes));
}

FRAME static void *worker(void *unused)
{
	touch_stack();
	for (;;)
		work();
	return unused;
}

FRAME static void *reader(void *unused)
{
	int ends[2];
	char byte;

	if (pipe(ends) || read(ends[0], &byte, 1))
		abort();
	return unused;
}

FRAME static void fiber(void)
{
	for (;;)
		rest();
}

FRAME static void *switcher(void *base)
{
	static char stacks[2][65536] __attribute__((aligned(4096)));

	on_fiber(fiber, stacks[!base] + sizeof(*stacks) - 64, (void (*)(void))base);
	return NULL;
}

FRAME __attribute__((noreturn)) static void finish(void)
{
	rest();
	exit(0);
}

/* As Python 3.12 makes under -X perf: sub $8,%rsp; call *%rdi; add $8,%rsp; ret */
FRAME static void through_stub(void)
{
	static const char code[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(rest);
}

int main(int count, char **arguments)
{
	pthread_t thread;

	if (count > 1 && !strcmp(arguments[1], "stub")) {
		through_stub();
		return 0;
	}
	if (count > 1) {
		pthread_create(&thread, NULL, switcher, NULL);
		pthread_create(&thread, NULL, switcher, (void *)fiber_base);
	} else {
		pthread_create(&thread, NULL, worker, NULL);
		pthread_create(&thread, NULL, reader, NULL);
		/* Links the cancellable form of musl's system calls. */
		if (!count)
			pthread_cancel(thread);
	}
	finish();
}
