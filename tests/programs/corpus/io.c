/* Planted problems with peers, files and an event loop. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include "asking.h"

#define BLOCK (256 * 1024)
#define BLOCKS 16

static _Alignas(4096) char block[BLOCK];

static void by_select(int fd)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	MUST(select(fd + 1, &set, NULL, NULL, NULL) == 1);
}

/* The timeouts make it look like a loop with nothing to do. */
static void by_epoll(int fd)
{
	struct epoll_event event = { .events = EPOLLIN };
	int set = epoll_create1(0);

	MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0);
	while (epoll_wait(set, &event, 1, 40) == 0)
		;
	close(set);
}

FRAME void alder(long port, void (*how)(int fd))
{
	await_start();
	for (int i = 0; i < 6; i++)
		TIMED(ask(port, how));
}

static void reads(long port)
{
	alder(port, NULL);
}

static void selects(long port)
{
	alder(port, by_select);
}

static void epolls(long port)
{
	alder(port, by_epoll);
}

FRAME void birch(int fd)
{
	MUST(pwrite(fd, block, 4096, 0) == 4096);
	MUST(fdatasync(fd) == 0);
}

/* One function flushes two files, one of them eight times as often. */
static void two_files(long unused)
{
	int often = open("oslo", O_WRONLY | O_CREAT, 0600);
	int seldom = open("lima", O_WRONLY | O_CREAT, 0600);

	birch(often);
	birch(seldom);
	await_start();
	for (uint64_t i = 0, end_us = now_us() + 1000000; i < 90 || now_us() < end_us; i++)
		birch(i % 9 ? often : seldom);
}

/* An io_uring of one entry. */
struct ring {
	int fd;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *request;
};

static void *map_ring(int fd, off_t part)
{
	void *at = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, part);

	MUST(at != MAP_FAILED);
	return at;
}

FRAME void cedar(struct ring *ring, int fd, uint64_t offset)
{
	struct io_uring_cqe *results = (void *)(ring->queues + ring->layout.cq_off.cqes);
	_Atomic unsigned *tail = (void *)(ring->queues + ring->layout.sq_off.tail);
	_Atomic unsigned *head = (void *)(ring->queues + ring->layout.cq_off.head);

	*ring->request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
						.fd = fd,
						.off = offset,
						.addr = (uintptr_t)block,
						.len = BLOCK };
	++*tail;
	MUST(syscall(SYS_io_uring_enter, ring->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	MUST(results[(*head)++ % ring->layout.cq_entries].res == BLOCK);
}

/* Every read goes to the disk, and the thread waits for nothing else. */
static void uring(long unused)
{
	int fd = open("oslo", O_RDWR | O_CREAT | O_DIRECT, 0600);
	struct ring ring = { 0 };

	for (int i = 0; i < BLOCKS; i++)
		MUST(write(fd, block, BLOCK) == BLOCK);
	ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.layout);
	MUST(ring.fd >= 0);
	ring.queues = map_ring(ring.fd, IORING_OFF_SQ_RING);
	ring.request = map_ring(ring.fd, IORING_OFF_SQES);
	await_start();
	for (uint64_t i = 0, end_us = now_us() + 1000000; now_us() < end_us; i++)
		cedar(&ring, fd, i % BLOCKS * BLOCK);
}

FRAME void spin_us(uint64_t duration_us)
{
	for (uint64_t end_us = cpu_time_us() + duration_us; cpu_time_us() < end_us;)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
}

FRAME void hazel(void)
{
	spin_us(600);
}

FRAME void larch(void)
{
	TIMED(spin_us(200000));
}

static void answer(void *argument)
{
	int fd = *(int *)argument;
	char byte;

	for (int i = 0; read(fd, &byte, 1) == 1; i++) {
		hazel();
		if (i == 310)
			larch();
		MUST(write(fd, &byte, 1) == 1);
	}
}

FRAME void maple(int fd)
{
	char byte = 0;

	MUST(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

/* One request of 500 computes for long, though the others together compute for longer. */
static void one_in_500(long unused)
{
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	await_start();

	pthread_t server = start_thread_named("heron", answer, &ends[1]);

	for (int i = 0; i < 500; i++) {
		maple(ends[0]);
		doze_ms(2);
	}
	close(ends[0]);
	join_thread(server);
}

const struct scenario scenarios[] = {
	{ "read", reads },
	{ "select", selects },
	{ "epoll", epolls },
	{ "two_files", two_files },
	{ "uring", uring },
	{ "one_in_500", one_in_500 },
	{ 0 },
};
