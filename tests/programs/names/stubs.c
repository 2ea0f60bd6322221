/* Spends its time calling a library's function, and one that is picked as the program loads. */
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096

extern char __executable_start[], etext[];

static long plain(long number)
{
	return number;
}

__attribute__((used)) long (*pick(void))(long)
{
	return plain;
}

long picked(long number) __attribute__((ifunc("pick")));

/*
 * Some CPUs never take an interrupt at a stub's one instruction. So before each call every page of
 * code but main's is dropped, and the stub spends its time in a page fault.
 */
__attribute__((aligned(PAGE_BYTES))) int main(void)
{
	int (*volatile drop)(void *, size_t, int) = madvise;
	char *after = (char *)main + PAGE_BYTES;

	for (long i = 0; i < 40000; i++) {
		drop(__executable_start, (char *)main - __executable_start, MADV_DONTNEED);
		drop(after, etext - after, MADV_DONTNEED);

		volatile long result = i % 2 ? picked(i) : labs(i);

		(void)result;
	}
	/* Keeps the stubs off main's page. */
	__asm__ volatile(".rept 4096\nnop\n.endr");
	return 0;
}
