/*
 * Preloaded into a load generator, this times each request, from its first write on a socket to the
 * first read that returns something. $METER names a file of BUCKETS counters that others can map.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define BUCKETS_PER_DOUBLING 32
#define BUCKETS 1024
#define MAX_DESCRIPTORS 1024
#define NEXT(name)                                                        \
	({                                                                \
		static __typeof__(name) *next;                            \
		next = next ?: (__typeof__(next))dlsym(RTLD_NEXT, #name); \
	})

static uint64_t *counts, sent_ns[MAX_DESCRIPTORS];

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void sending(int fd)
{
	if (fd > STDERR_FILENO && fd < MAX_DESCRIPTORS && !sent_ns[fd])
		sent_ns[fd] = now_ns();
}

static ssize_t received(int fd, ssize_t bytes)
{
	if (bytes <= 0 || fd >= MAX_DESCRIPTORS || !sent_ns[fd])
		return bytes;

	double bucket = BUCKETS_PER_DOUBLING * log2((double)(now_ns() - sent_ns[fd] + 1));

	__atomic_fetch_add(&counts[(int)fmin(bucket, BUCKETS - 1)], 1, __ATOMIC_RELAXED);
	sent_ns[fd] = 0;
	return bytes;
}

ssize_t write(int fd, const void *data, size_t bytes)
{
	sending(fd);
	return NEXT(write)(fd, data, bytes);
}

ssize_t send(int fd, const void *data, size_t bytes, int flags)
{
	sending(fd);
	return NEXT(send)(fd, data, bytes, flags);
}

ssize_t read(int fd, void *data, size_t bytes)
{
	return received(fd, NEXT(read)(fd, data, bytes));
}

ssize_t recv(int fd, void *data, size_t bytes, int flags)
{
	return received(fd, NEXT(recv)(fd, data, bytes, flags));
}

__attribute__((constructor)) static void start(void)
{
	int fd = open(getenv("METER") ?: "", O_RDWR);

	counts = mmap(NULL, BUCKETS * sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (counts == MAP_FAILED)
		abort();
	close(fd);
}
