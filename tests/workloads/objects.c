/* Waits on things whose names are known: locks, files, sockets, pipes and sets of them. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define WAIT_MS 30
#define IDLE_CONNECTIONS 12 /* more than poll keeps on the kernel's stack */

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static struct {
	char before[0x40];
	pthread_mutex_t mutex;
} server = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static struct timespec soon(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_nsec += WAIT_MS * 1000000L;
	time.tv_sec += time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

FRAME void take_lock(void *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
}

static void contend(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);

	pthread_t thread = start_thread_named("taker", take_lock, mutex);

	doze_ms(3 * WAIT_MS);
	pthread_mutex_unlock(mutex);
	join_thread(thread);
}

static void signal_work(void *unused)
{
	(void)unused;
	for (int i = 0; i < 4; i++) {
		doze_ms(WAIT_MS);
		pthread_mutex_lock(&cache_mutex);
		pthread_cond_signal(&work_ready);
		pthread_mutex_unlock(&cache_mutex);
	}
}

/* Each signal moves the waiters to the other of the condition's two words. */
FRAME void await_work(void)
{
	pthread_t thread = start_thread_named("signaller", signal_work, NULL);

	pthread_mutex_lock(&cache_mutex);
	for (int i = 0; i < 4; i++) {
		struct timespec limit = soon();

		limit.tv_sec++;
		pthread_cond_timedwait(&work_ready, &cache_mutex, &limit);
	}
	pthread_mutex_unlock(&cache_mutex);
	join_thread(thread);
}

static void locks(long unused)
{
	pthread_mutex_t unnamed = PTHREAD_MUTEX_INITIALIZER;

	(void)unused;
	contend(&cache_mutex);
	contend(&server.mutex);
	contend(&unnamed);
	await_work();
}

static void many_locks(long count)
{
	sem_t *all = calloc(count, sizeof(*all));

	for (long i = 0; i < count; i++) {
		struct timespec limit;

		sem_init(&all[i], 0, 0);
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_nsec += limit.tv_nsec < 999000000 ? 20000 : 0;
		sem_timedwait(&all[i], &limit);
	}
	free(all);
}

static pthread_mutex_t first_mutex, second_mutex;
static pthread_rwlock_t third_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t all_hold;

static void hold_first(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&first_mutex);
	pthread_barrier_wait(&all_hold);
	pthread_mutex_lock(&second_mutex);
}

static void hold_second(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&second_mutex);
	pthread_barrier_wait(&all_hold);
	pthread_rwlock_rdlock(&third_rwlock);
}

static void hold_third(void *unused)
{
	(void)unused;
	pthread_rwlock_wrlock(&third_rwlock);
	pthread_barrier_wait(&all_hold);
	pthread_mutex_lock(&first_mutex);
}

/* A cycle through a plain mutex, one that inherits priority, and a read-write lock. */
static void deadlock(long fatal_after_ms)
{
	pthread_mutexattr_t inheriting;

	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&first_mutex, NULL);
	pthread_mutex_init(&second_mutex, &inheriting);
	pthread_barrier_init(&all_hold, NULL, 4);
	start_thread_named("first", hold_first, NULL);
	start_thread_named("second", hold_second, NULL);
	start_thread_named("third", hold_third, NULL);
	pthread_barrier_wait(&all_hold);
	await_start();
	doze_ms(fatal_after_ms);
	kill(getpid(), SIGINT);
}

struct connection {
	int near, far;
};

/* A backlog of 0 makes the accepted side look most like the one that connected. */
static struct connection connect_to(const void *address, socklen_t bytes, const char *name)
{
	union {
		struct sockaddr_in inet;
		struct sockaddr_un local;
	} bound = { 0 };
	int family = ((const struct sockaddr *)address)->sa_family;
	int listener = socket(family, SOCK_STREAM, 0), near = socket(family, SOCK_STREAM, 0);

	MUST(!bind(listener, address, bytes) && !listen(listener, 0));
	MUST(!getsockname(listener, (struct sockaddr *)&bound, &bytes));
	MUST(!connect(near, (struct sockaddr *)&bound, bytes));
	if (name)
		report(name, ntohs(bound.inet.sin_port));
	return (struct connection){ near, accept(listener, NULL, NULL) };
}

static struct connection connect_locally(const char *name)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };

	return connect_to(&address, sizeof(address), name);
}

static void pass_byte(int from, int to)
{
	char byte = 0;

	MUST(write(from, &byte, 1) == 1 && read(to, &byte, 1) == 1);
}

static void write_late(void *fd)
{
	doze_ms(3 * WAIT_MS);
	MUST(write(*(int *)fd, "", 1) == 1);
}

/* Runs `wait` while a byte is on its way from `from` to `to`, and then takes the byte. */
static void with_late_byte(int from, int to, void (*wait)(int fd))
{
	pthread_t thread = start_thread_named("writer", write_late, &from);

	wait(to);
	MUST(read(to, &(char){ 0 }, 1) == 1);
	join_thread(thread);
}

#define PEEKER(name)                                            \
	FRAME void name(int fd)                                 \
	{                                                       \
		MUST(recv(fd, &(char){ 0 }, 1, MSG_PEEK) == 1); \
	}

PEEKER(read_reply)
PEEKER(read_request)

static struct pollfd members[IDLE_CONNECTIONS + 1];
static int member_count, epoll_fd, way;

static void add_member(int fd)
{
	members[member_count++] = (struct pollfd){ fd, POLLIN, 0 };
	MUST(!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }));
}

static void wait_each_way(int limit_ms)
{
	fd_set set;

	FD_ZERO(&set);
	for (int i = 0; i < member_count; i++)
		FD_SET(members[i].fd, &set);
	if (way == 0)
		epoll_wait(epoll_fd, &(struct epoll_event){ 0 }, 1, limit_ms);
	else if (way == 1)
		poll(members, member_count, limit_ms);
	else
		select(FD_SETSIZE, &set, NULL, NULL,
		       &(struct timeval){ limit_ms / 1000, limit_ms % 1000 * 1000L });
}

#define SET_WAITER(name, limit_ms)                    \
	FRAME void name(int unused)                   \
	{                                             \
		wait_each_way(limit_ms);              \
		__asm__ volatile("" : : "r"(unused)); \
	}

SET_WAITER(all_idle, WAIT_MS)
SET_WAITER(reply_overdue, WAIT_MS)
SET_WAITER(reply_comes, 10000)

static void sets(void)
{
	struct connection busy = connect_locally("busy_port");

	epoll_fd = epoll_create1(0);
	for (int i = 0; i < IDLE_CONNECTIONS; i++) {
		struct connection idle = connect_locally(NULL);

		pass_byte(idle.near, idle.far);
		pass_byte(idle.far, idle.near);
		add_member(idle.near);
	}
	add_member(busy.near);
	for (way = 0; way < 3; way++) {
		all_idle(0);
		/* A reply and the next request, within one tick of the kernel's clock. */
		pass_byte(busy.far, busy.near);
		pass_byte(busy.near, busy.far);
		reply_overdue(0);
		with_late_byte(busy.far, busy.near, reply_comes);
	}
}

static void sockets(long unused)
{
	struct sockaddr_un path = { AF_UNIX, "service.sock" };
	struct connection both[] = { connect_locally("port"),
				     connect_to(&path, sizeof(path), NULL) };

	(void)unused;
	unlink(path.sun_path);
	for (int i = 0; i < 2; i++) {
		with_late_byte(both[i].far, both[i].near, read_reply);
		with_late_byte(both[i].near, both[i].far, read_request);
	}
	sets();
}

static void release_late(void *fd)
{
	doze_ms(3 * WAIT_MS);
	close(*(int *)fd);
}

FRAME void lock_file(const char *name)
{
	int held = open(name, O_CREAT | O_RDWR, 0600), wanted = open(name, O_RDWR);

	MUST(!flock(held, LOCK_EX));

	pthread_t thread = start_thread_named("releaser", release_late, &held);

	MUST(!flock(wanted, LOCK_EX));
	join_thread(thread);
	close(wanted);
	unlink(name);
}

FRAME void read_timer(void)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = WAIT_MS * 1000000L },
			NULL);
	MUST(read(timer, &(uint64_t){ 0 }, 8) == 8);
}

/* Both files get the same descriptor. */
static void files(long unused)
{
	(void)unused;
	lock_file("one.lock");
	lock_file("two.lock");
	read_timer();
}

static void drain_late(void *fd)
{
	static char bytes[1 << 16];

	doze_ms(3 * WAIT_MS);
	MUST(read(*(int *)fd, bytes, sizeof(bytes)) > 0);
}

/* Two time limits that run out, one that does not, and a write that waits for room. */
static void limits(long unused)
{
	static char bytes[(1 << 16) + 1];
	struct connection idle = connect_locally(NULL);
	struct timeval limit = { .tv_usec = 3000L * WAIT_MS };
	int ends[2];

	(void)unused;
	setsockopt(idle.near, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	MUST(read(idle.near, bytes, 1) < 0);
	epoll_fd = epoll_create1(0);
	add_member(idle.near);
	wait_each_way(3 * WAIT_MS);
	with_late_byte(idle.far, idle.near, reply_comes);

	MUST(!pipe(ends));
	start_thread_named("drainer", drain_late, &ends[0]);
	MUST(write(ends[1], bytes, sizeof(bytes)) > 0);
}

const struct scenario scenarios[] = {
	{ "locks", locks },
	{ "many_locks", many_locks },
	{ "deadlock", deadlock },
	{ "sockets", sockets },
	{ "files", files },
	{ "limits", limits },
	{ 0 },
};
