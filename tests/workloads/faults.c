/* A known number of page faults under each of two stacks. */
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

static void fault_in(const char *name, long pages)
{
	long page_bytes = sysconf(_SC_PAGESIZE);
	char *page = mmap(NULL, page_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(page != MAP_FAILED);
	for (long i = 0; i < pages; i++) {
		*(volatile char *)page = 1;
		MUST(madvise(page, page_bytes, MADV_DONTNEED) == 0);
	}
	munmap(page, page_bytes);
	report(name, pages);
}

FRAME void fault_often(long pages)
{
	fault_in(__func__, pages);
}

FRAME void fault_seldom(long pages)
{
	fault_in(__func__, pages);
}

FRAME void uneven(long pages)
{
	await_start();
	fault_often(3 * pages);
	fault_seldom(pages);
}

const struct scenario scenarios[] = {
	{ "uneven", uneven },
	{ 0 },
};
