#include "capture/rings.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "capture/decode.h"
#include "capture/kernel_bugs.h"
#include "capture/perf.h"
#include "capture/ring.h"

struct descriptor {
	int fd;
	struct ring ring; /* mapped only if it owns one */
	struct source source;
	struct descriptor *next;
};

/* The descriptors that are meant to share one ring. The first owns it. */
struct sharers {
	struct ring_key key;
	struct descriptor *first;
	UT_hash_handle hh;
};

struct rings {
	pthread_mutex_t lock; /* guards `sharers`, `decoder` and `spare` */
	struct sharers *sharers;
	struct decoder decoder;
	uint8_t spare[RING_MAX_RECORD_BYTES] __attribute__((aligned(8)));
	uint64_t lost_by_closed;
	size_t backlog_bytes;
	int epoll;
	int quit;
	pthread_t drainer;
	bool started;
	bool owner_raised; /* while the owner holds the lock */
};

static void drain_sharers(struct rings *rings, struct sharers *sharers)
{
	for (struct descriptor *each = sharers->first; each; each = each->next)
		if (each->ring.page &&
		    !ring_drain(&each->ring, rings->spare, decode_record, &rings->decoder))
			rings->decoder.damaged++;
}

static void drain_all(struct rings *rings)
{
	hash_each(sharers, rings->sharers)
		drain_sharers(rings, sharers);
}

/* It only copies, and only when a ring is filling, so it may outrank the busiest target. */
static void raise_priority(void)
{
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }))
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static void *run_drainer(void *context)
{
	struct rings *rings = context;

	raise_priority();
	for (;;) {
		struct epoll_event ready[64];
		int count = epoll_wait(rings->epoll, ready, ARRAY_SIZE(ready), -1);

		for (int i = 0; i < count; i++)
			if (ready[i].data.fd == rings->quit)
				return NULL;
		pthread_mutex_lock(&rings->lock);
		if (rings->decoder.messages.bodies.count < rings->backlog_bytes)
			drain_all(rings);
		pthread_mutex_unlock(&rings->lock);
	}
}

/*
 * Busy targets must not keep the owner off its CPU while the drainer waits for the lock, so the
 * owner holds it at the drainer's priority. It raises itself, because a lock that passes on
 * priority could do that while it is throttled, which is a known bug of some kernels.
 */
static void lock_as_owner(struct rings *rings)
{
	rings->owner_raised = sched_getscheduler(0) == SCHED_OTHER &&
			      !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	pthread_mutex_lock(&rings->lock);
}

static void unlock_as_owner(struct rings *rings)
{
	pthread_mutex_unlock(&rings->lock);
	if (rings->owner_raised)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
}

/* Edge-triggered, because the POLLHUP of a thread that has exited never clears. */
static bool watch(struct rings *rings, int fd)
{
	return !epoll_ctl(rings->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET, .data.fd = fd });
}

struct error *rings_new(size_t backlog_bytes, struct rings **result)
{
	struct rings *rings = *result = xcalloc(1, sizeof(*rings));

	pthread_mutex_init(&rings->lock, NULL);
	rings->backlog_bytes = backlog_bytes;
	rings->epoll = epoll_create1(EPOLL_CLOEXEC);
	rings->quit = eventfd(0, EFD_CLOEXEC);
	if (rings->epoll < 0 || rings->quit < 0 || !watch(rings, rings->quit))
		return error_errno(errno, "cannot watch the rings");
	TRY(thread_start(&rings->drainer, "offcpu-drain", run_drainer, rings));
	rings->started = true;
	return NULL;
}

static struct sharers *find_sharers(struct rings *rings, struct ring_key key)
{
	struct sharers *sharers;

	HASH_FIND(hh, rings->sharers, &key, sizeof(key), sharers);
	return sharers;
}

static struct error *give_ring(struct rings *rings, struct descriptor *descriptor,
			       const struct sharers *sharers, size_t bytes)
{
	if (sharers && !ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, sharers->first->fd))
		return NULL;
	/* Older kernels refuse to let a thread's hardware and software events share. */
	if (sharers)
		log_debug("the kernel refuses to share a ring; this event gets its own");
	if (!ring_map(&descriptor->ring, descriptor->fd, bytes)) {
		struct error *error = error_new("too little locked memory for rings of %s",
						units_size(bytes).text);

		error->code = ENOBUFS;
		return error_hint(error,
				  "Lower --buffer-size, raise the limit (ulimit -l), or give "
				  "offcpu CAP_IPC_LOCK.");
	}
	return watch(rings, descriptor->fd) ? NULL : error_errno(errno, "cannot watch a ring");
}

static void enlist(struct rings *rings, struct ring_key key, struct descriptor *descriptor)
{
	struct sharers *sharers = find_sharers(rings, key);

	lock_as_owner(rings);
	if (sharers) {
		descriptor->next = sharers->first->next;
		sharers->first->next = descriptor;
	} else {
		sharers = xcalloc(1, sizeof(*sharers));
		sharers->key = key;
		sharers->first = descriptor;
		HASH_ADD(hh, rings->sharers, key, sizeof(key), sharers);
	}
	HASH_ADD(hh, rings->decoder.sources, id, sizeof(uint64_t), &descriptor->source);
	unlock_as_owner(rings);
}

static void descriptor_free(struct descriptor *descriptor)
{
	ring_unmap(&descriptor->ring);
	close(descriptor->fd);
	free(descriptor);
}

/* ENODEV also means that a PMU lacks the event, but bpf-output is on every CPU that is online. */
static bool cpu_has_gone(const struct event *event, int cpu)
{
	if (cpu == EVENT_ANY || event->selector == EVENT_OUTPUT)
		return cpu != EVENT_ANY;

	struct perf_event_attr output = { .size = sizeof(output),
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_BPF_OUTPUT,
					  .disabled = 1 };
	autoclose int fd = perf_open(&output, EVENT_ANY, cpu);

	return fd < 0 && errno == ENODEV;
}

/* Without the BPF filter, user space drops other tasks' samples, and none has managed frames. */
static bool takes_filter(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_clock =
		selector_is_clock(&(struct selector){ .type = attr->type, .config = attr->config });

	if (event->selector == EVENT_OUTPUT || attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	return attr->type != PERF_TYPE_SOFTWARE || is_clock ||
	       !kernel_bug_is_present(BUG_FILTER_FREE);
}

static struct error *open_slot(struct rings *rings, const struct event *event,
			       const struct plan_slot *slot, struct ring_key key,
			       const struct ring_setup *setup)
{
	size_t bytes = key.cpu == EVENT_ANY ? setup->thread_ring_bytes : setup->cpu_ring_bytes;
	struct sharers *sharers = find_sharers(rings, key);
	struct perf_event_attr attr = event->attr;

	/* Only the bpf-output event may own a CPU's ring, which outlives any sampling event. */
	if (!sharers && key.cpu != EVENT_ANY && event->selector != EVENT_OUTPUT)
		return NULL;
	attr.wakeup_watermark = (uint32_t)(bytes / 8);
	if (setup->filter_copies_stacks && takes_filter(event))
		attr.sample_stack_user = 0;

	int fd = perf_open(&attr, slot->tid, slot->cpu);

	if (fd < 0) {
		int code = errno;
		bool gone = code == ESRCH || (code == ENODEV && cpu_has_gone(event, slot->cpu));

		return gone ? NULL : perf_explain(code, event);
	}

	struct descriptor *descriptor = xcalloc(1, sizeof(*descriptor));

	descriptor->fd = fd;
	descriptor->source = (struct source){ .selector = event->selector,
					      .period = attr.freq ? 0 : attr.sample_period,
					      .generation = setup->generation,
					      .halvings = setup->halvings,
					      .opened_for = slot->tid };
	ioctl(fd, PERF_EVENT_IOC_ID, &descriptor->source.id);

	struct error *error = give_ring(rings, descriptor, sharers, bytes);

	if (!error && takes_filter(event) && ioctl(fd, PERF_EVENT_IOC_SET_BPF, setup->filter))
		error = error_errno(errno, "cannot attach the filter to the event %s", event->name);
	if (error) {
		descriptor_free(descriptor);
		return error;
	}
	enlist(rings, key, descriptor);
	if (!attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return perf_explain(errno, event);
	return NULL;
}

struct error *rings_open(struct rings *rings, const event_list *events,
			 const struct ring_setup *setup)
{
	cleanup(plan_free) struct ring_plan plan = { 0 };

	TRY(plan_make(events, &plan));
	vec_each(slot, &plan.slots)
		TRY(open_slot(rings, &events->items[slot->event], slot,
			      plan.rings.items[slot->ring], setup));
	return NULL;
}

/* Closes the descriptors from *link to the end of their list. */
static void close_from(struct rings *rings, struct sharers *sharers, struct descriptor **link)
{
	struct descriptor *closing = *link;

	for (struct descriptor *each = closing; each; each = each->next) {
		ioctl(each->fd, PERF_EVENT_IOC_DISABLE, 0);
		rings->lost_by_closed += perf_read_lost(each->fd);
	}
	lock_as_owner(rings);
	drain_sharers(rings, sharers);
	for (struct descriptor *each = closing; each && rings->decoder.sources; each = each->next)
		HASH_DEL(rings->decoder.sources, &each->source);
	*link = NULL;
	if (!sharers->first) {
		HASH_DEL(rings->sharers, sharers);
		free(sharers);
	}
	unlock_as_owner(rings);

	for (struct descriptor *next; closing; closing = next) {
		next = closing->next;
		descriptor_free(closing);
	}
}

void rings_close(struct rings *rings, struct ring_key key)
{
	struct sharers *sharers = find_sharers(rings, key);

	if (sharers)
		close_from(rings, sharers, &sharers->first);
}

void rings_close_sampling(struct rings *rings)
{
	hash_each(sharers, rings->sharers)
		close_from(rings, sharers,
			   sharers->key.cpu == EVENT_ANY ? &sharers->first : &sharers->first->next);
}

void rings_free(struct rings *rings)
{
	if (!rings)
		return;
	if (rings->started) {
		eventfd_write(rings->quit, 1);
		pthread_join(rings->drainer, NULL);
	}
	hash_each(sharers, rings->sharers)
		close_from(rings, sharers, &sharers->first);
	merge_free(&rings->decoder.messages);
	parts_free(&rings->decoder.parts);
	cleanup_close(&rings->epoll);
	cleanup_close(&rings->quit);
	free(rings);
}

size_t rings_count(const struct rings *rings)
{
	return HASH_COUNT(rings->sharers);
}

bool rings_have(struct rings *rings, struct ring_key key)
{
	return find_sharers(rings, key);
}

int rings_output(struct rings *rings, int cpu)
{
	struct sharers *sharers = find_sharers(rings, (struct ring_key){ cpu, EVENT_ANY });

	return sharers ? sharers->first->fd : -1;
}

void rings_list_threads(struct rings *rings, pid_list *tids)
{
	hash_each(sharers, rings->sharers)
		if (sharers->key.cpu == EVENT_ANY)
			vec_push(tids, sharers->key.tid);
}

void rings_warm(struct rings *rings, size_t bytes)
{
	lock_as_owner(rings);
	merge_warm(&rings->decoder.messages, bytes);
	unlock_as_owner(rings);
}

void rings_take(struct rings *rings, struct merge *merge)
{
	lock_as_owner(rings);
	drain_all(rings);
	merge_absorb(merge, &rings->decoder.messages);
	unlock_as_owner(rings);
}

struct ring_losses rings_losses(struct rings *rings, bool thorough)
{
	uint64_t counted = rings->lost_by_closed;

	if (thorough)
		hash_each(sharers, rings->sharers)
			for (struct descriptor *each = sharers->first; each; each = each->next)
				counted += perf_read_lost(each->fd);

	lock_as_owner(rings);
	struct ring_losses losses = { MAX(counted, rings->decoder.lost) + rings->decoder.damaged,
				      rings->decoder.throttles };
	unlock_as_owner(rings);
	return losses;
}
