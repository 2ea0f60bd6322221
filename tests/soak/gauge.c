/* Preloaded into offcpu, keeps the number of allocated bytes in the file that $HEAP_GAUGE names. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static void *measure(void *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	uint64_t bytes;

	do {
		struct mallinfo2 heap = mallinfo2();

		bytes = heap.uordblks + heap.hblkhd;
	} while (pwrite(fd, &bytes, sizeof(bytes), 0) > 0 && !usleep(230 * 1000));
	abort();
}

/* The thread must not take the signals that offcpu waits for. */
__attribute__((constructor)) static void start(void)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, measure, getenv("HEAP_GAUGE")))
		abort();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
