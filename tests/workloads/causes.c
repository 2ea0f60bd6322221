/* Waits whose reason and waker are known. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

#define HOLD_MS 40
#define PAUSE_MS 300

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_bool done;
static long rounds;
static int ends[2];

FRAME void take_lock(void)
{
	TIMED(pthread_mutex_lock(&mutex));
	pthread_mutex_unlock(&mutex);
}

FRAME void release_lock(void)
{
	MUST(pthread_mutex_unlock(&mutex) == 0);
}

FRAME void wait_for_holder(void *unused)
{
	(void)unused;
	for (long i = 0; i < rounds; i++) {
		pthread_barrier_wait(&barrier);
		take_lock();
		pthread_barrier_wait(&barrier);
	}
}

static void hold_lock_during(void (*work)(void), long count)
{
	pthread_t waiter;

	rounds = count;
	pthread_setname_np(pthread_self(), "holder");
	pthread_barrier_init(&barrier, NULL, 2);
	await_start();
	waiter = start_thread_named("waiter", wait_for_holder, NULL);
	for (long i = 0; i < rounds; i++) {
		pthread_mutex_lock(&mutex);
		pthread_barrier_wait(&barrier);
		work();
		release_lock();
		pthread_barrier_wait(&barrier);
	}
	join_thread(waiter);
}

FRAME void linger(void)
{
	TIMED(doze_ms(HOLD_MS));
}

FRAME void handover(long count)
{
	hold_lock_during(linger, count);
}

FRAME void critical_work(void)
{
	burn_ms(HOLD_MS);
}

FRAME void unrelated_work(void)
{
	burn_ms(600);
}

/* The holder does most of its computing while nobody waits for it. */
FRAME void busy_holder(long count)
{
	unrelated_work();
	hold_lock_during(critical_work, count);
}

FRAME void await_backend(void)
{
	doze_ms(1000);
}

static void sleep_then_fidget(void)
{
	await_backend();
	for (int i = 0; i < 150; i++)
		doze_us(200);
}

/* One long wait, of which the holder's many last steps are only a small part. */
FRAME void long_hold(long unused)
{
	(void)unused;
	hold_lock_during(sleep_then_fidget, 1);
}

static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;

FRAME void await_ready(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&barrier);
	while (!done)
		pthread_cond_wait(&ready, &mutex);
	pthread_mutex_unlock(&mutex);
}

/* The condition is signalled at once, but its mutex stays held. */
FRAME void retake(long unused)
{
	pthread_t waiter;

	(void)unused;
	pthread_barrier_init(&barrier, NULL, 2);
	waiter = start_thread_named("waiter", await_ready, NULL);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&mutex);
	done = true;
	pthread_cond_signal(&ready);
	await_backend();
	release_lock();
	join_thread(waiter);
}

FRAME void flush_journal(void)
{
	static const char block[4096] = "entry";
	int fd = open("journal", O_WRONLY | O_CREAT, 0600);

	MUST(fd >= 0);
	for (uint64_t end_us = now_us() + HOLD_MS * 1000ULL; now_us() < end_us;) {
		MUST(pwrite(fd, block, sizeof(block), 0) == sizeof(block));
		MUST(fdatasync(fd) == 0);
	}
	close(fd);
}

FRAME void chain(long count)
{
	hold_lock_during(flush_journal, count);
}

FRAME void read_byte(int fd)
{
	char byte;

	TIMED(MUST(read(fd, &byte, 1) == 1));
}

static void write_late(void *unused)
{
	(void)unused;
	doze_ms(PAUSE_MS);
	MUST(write(ends[1], "x", 1) == 1);
}

static void read_from_thread(void)
{
	pthread_t writer = start_thread_named("writer", write_late, NULL);

	read_byte(ends[0]);
	join_thread(writer);
}

static void be_outsider(void)
{
	char byte;

	pthread_setname_np(pthread_self(), "outsider");
	MUST(read(ends[1], &byte, 1) == 1);
	write_late(NULL);
}

/* The child is older than the recording, so only --tree would profile it. */
FRAME void outside(long unused)
{
	pid_t child;

	(void)unused;
	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	child = start_child(be_outsider);
	await_start();
	MUST(write(ends[0], "x", 1) == 1);
	read_byte(ends[0]);
	join_child(child);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	MUST(fd >= 0);
	MUST(bind(fd, (struct sockaddr *)address, size) == 0 && listen(fd, 1) == 0);
	MUST(getsockname(fd, (struct sockaddr *)address, &size) == 0);
	return fd;
}

FRAME void on_network(long unused)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	(void)unused;
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	MUST(ends[0] >= 0);
	MUST(connect(ends[0], (struct sockaddr *)&address, sizeof(address)) == 0);
	ends[1] = accept(listener, NULL, NULL);
	await_start();
	read_from_thread();
}

FRAME void on_pipe(long unused)
{
	(void)unused;
	MUST(pipe(ends) == 0);
	await_start();
	read_from_thread();
}

FRAME void await_events(int timeout_ms)
{
	struct epoll_event event;

	TIMED(MUST(epoll_wait(epoll_create1(0), &event, 1, timeout_ms) == 0));
}

FRAME void on_poll(long unused)
{
	(void)unused;
	await_start();
	await_events(PAUSE_MS);
}

FRAME void pause_a_while(void)
{
	doze_ms(PAUSE_MS);
}

FRAME void await_child(void)
{
	TIMED(join_child(start_child(pause_a_while)));
}

FRAME void on_child(long unused)
{
	(void)unused;
	await_start();
	await_child();
}

static void signal_late(void *thread)
{
	doze_ms(PAUSE_MS);
	pthread_kill(*(pthread_t *)thread, SIGUSR1);
}

FRAME void await_signal(const sigset_t *signals)
{
	TIMED(MUST(sigwaitinfo(signals, NULL) == SIGUSR1));
}

FRAME void on_signal(long unused)
{
	pthread_t self = pthread_self(), sender;
	sigset_t signals;

	(void)unused;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	await_start();
	sender = start_thread_named("sender", signal_late, &self);
	await_signal(&signals);
	join_thread(sender);
}

static void unlock_late(void *unused)
{
	(void)unused;
	doze_ms(PAUSE_MS);
	MUST(flock(ends[1], LOCK_UN) == 0);
}

FRAME void lock_file(void)
{
	TIMED(MUST(flock(ends[0], LOCK_EX) == 0));
}

FRAME void on_file_lock(long unused)
{
	pthread_t owner;

	(void)unused;
	for (int i = 0; i < 2; i++) {
		ends[i] = open("lock", O_RDWR | O_CREAT, 0600);
		MUST(ends[i] >= 0);
	}
	MUST(flock(ends[1], LOCK_EX) == 0);
	await_start();
	owner = start_thread_named("owner", unlock_late, NULL);
	lock_file();
	join_thread(owner);
}

FRAME void stand_by(void *unused)
{
	(void)unused;
	pthread_barrier_wait(&barrier);
	while (!done)
		burn_ms(1);
}

/* On a shared CPU, the timer's interrupts land on the bystander. */
FRAME void bystander(long count)
{
	pthread_t thread;

	stay_on_this_cpu();
	await_start();
	pthread_barrier_init(&barrier, NULL, 2);
	thread = start_thread_named("bystander", stand_by, NULL);
	/* A thread that is starting takes the mmap lock, and might truly hold up a page fault. */
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < count; i++)
		linger();
	done = true;
	join_thread(thread);
}

FRAME void blink(long duration_us)
{
	doze_us(duration_us);
	__asm__ volatile("");
}

static int compare_lengths(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Many waits of 1 ms, and one of PAUSE_MS. */
FRAME void spread(long count)
{
	uint64_t lengths_us[count];

	await_start();
	for (long i = 0; i < count; i++) {
		uint64_t start_us = now_us();

		blink(i == count / 2 ? PAUSE_MS * 1000 : 1000);
		lengths_us[i] = now_us() - start_us;
	}
	qsort(lengths_us, count, sizeof(*lengths_us), compare_lengths);
	report("median", lengths_us[count / 2]);
	report("longest", lengths_us[count - 1]);
}

FRAME void await_work(void *unused)
{
	static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

	(void)unused;
	pthread_mutex_lock(&queue);
	while (!done)
		pthread_cond_wait(&has_work, &queue);
	pthread_mutex_unlock(&queue);
}

FRAME void await_client(void *unused)
{
	struct sockaddr_in address;

	(void)unused;
	MUST(accept(listen_on_loopback(&address), NULL, NULL) >= 0);
}

static void run_event_loop(void *unused)
{
	(void)unused;
	await_events(-1);
}

static void get_stuck(void *unused)
{
	(void)unused;
	take_lock();
}

/* A server with no work, but for threads behind a mutex that is never released. */
FRAME void standstill(long stuck_threads)
{
	pthread_mutex_lock(&mutex);
	for (long i = 0; i < stuck_threads; i++)
		start_thread_named("stuck", get_stuck, NULL);
	for (int i = 0; i < 3; i++)
		start_thread_named("pool", await_work, NULL);
	start_thread_named("acceptor", await_client, NULL);
	start_thread_named("loop", run_event_loop, NULL);
	doze_ms(PAUSE_MS);
	await_start();
}

static void die_stuck(long stuck_threads)
{
	standstill(stuck_threads);
	doze_ms(1500);
	kill(getpid(), SIGKILL);
}

const struct scenario scenarios[] = {
	{ "handover", handover },
	{ "busy_holder", busy_holder },
	{ "long_hold", long_hold },
	{ "retake", retake },
	{ "chain", chain },
	{ "outside", outside },
	{ "on_network", on_network },
	{ "on_pipe", on_pipe },
	{ "on_poll", on_poll },
	{ "on_child", on_child },
	{ "on_signal", on_signal },
	{ "on_file_lock", on_file_lock },
	{ "bystander", bystander },
	{ "spread", spread },
	{ "standstill", standstill },
	{ "die_stuck", die_stuck },
	{ 0 },
};
