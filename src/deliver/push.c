#include "deliver/push.h"

#include <time.h>

#include "base/io.h"
#include "base/log.h"
#include "base/thread.h"
#include "deliver/courier.h"
#include "export/otlp/otlp.h"
#include "export/pprof/gzip.h"
#include "export/pprof/ingest.h"

#define MAX_QUEUED_POSTS 360
#define MAX_QUEUED_BYTES (16 * MIB)
#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define MAX_BACKOFF_NS (30 * NS_PER_S)
#define MAX_RETRY_AFTER_S 3600
#define MAX_DRAIN_NS (5 * NS_PER_S)
#define WARNING_INTERVAL_NS (60 * NS_PER_S)

struct post {
	char *query;
	struct buffer body;
};

struct push {
	struct store store;
	struct courier courier;
	enum push_pace pace;
	char *cgroup;
	bool warned_of_labels;
	pthread_t thread;

	pthread_mutex_t lock; /* of all below */
	pthread_cond_t changed;
	VEC(struct post) queue; /* oldest first, without the one that is being sent */
	size_t queued_bytes;
	bool sending;
	bool overflowed; /* since the post at hand was taken, which is older than those dropped */
	bool closing;
	uint64_t patience_ends_ns; /* 0 until someone waits for the store */
	uint64_t backoff_ns;	   /* 0 unless the last attempt failed */
	uint64_t sent;
	uint64_t dropped;
	uint64_t warned_ns; /* of drops */
	struct post_reply failure;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* Returns false once the time has passed. */
static bool await_change(struct push *push, uint64_t until_ns)
{
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

	return !pthread_cond_clockwait(&push->changed, &push->lock, CLOCK_MONOTONIC, &until);
}

/* Writing to stderr can block, and must not hold up whoever wants the lock. */
static void tell(struct push *push, void (*log)(const char *format, ...), char *text)
{
	pthread_mutex_unlock(&push->lock);
	log("%s", text);
	free(text);
	pthread_mutex_lock(&push->lock);
}

static void post_free(struct post *post)
{
	free(post->query);
	vec_free(&post->body);
}

static struct post take_oldest(struct push *push)
{
	struct post post = push->queue.items[0];

	memmove(push->queue.items, push->queue.items + 1, --push->queue.count * sizeof(post));
	push->queued_bytes -= post.body.count;
	return post;
}

static void count_drop(struct push *push, const char *why)
{
	push->dropped++;
	if (push->pace == PUSH_WAIT ||
	    (push->warned_ns && now_ns() - push->warned_ns < WARNING_INTERVAL_NS))
		return;
	push->warned_ns = now_ns();
	tell(push, log_warning,
	     xasprintf("dropped %s for %s so far: %s", units_counted(push->dropped, "profile").text,
		       push->store.name, why));
}

/* The clock's last digits spread the hosts of a fleet, which all saw the store fail at once. */
static void back_off(struct push *push, const struct post_reply *reply)
{
	if (!push->backoff_ns)
		tell(push, log_warning,
		     xasprintf("cannot push to %s, and will try again: %s", push->store.name,
			       reply->reason));
	push->backoff_ns = MIN(push->backoff_ns * 2 ?: FIRST_BACKOFF_NS, MAX_BACKOFF_NS);

	uint64_t pause_ns = push->backoff_ns / 2 + push->backoff_ns / 2000 * (now_ns() % 1000);
	uint64_t asked_ns = MIN(reply->retry_after_s, MAX_RETRY_AFTER_S) * NS_PER_S;
	uint64_t until_ns = now_ns() + (asked_ns ?: pause_ns);
	bool was_draining = push->patience_ends_ns;

	/* The end of the run cuts our own pause short, but not one that the store asked for. */
	while (!push->closing && (asked_ns || was_draining || !push->patience_ends_ns) &&
	       await_change(push, until_ns))
		continue;
}

static void deliver(struct push *push, const struct post *post)
{
	struct post_reply reply = { .outcome = POST_TRY_AGAIN };

	push->overflowed = false;
	while (reply.outcome == POST_TRY_AGAIN && !push->closing && !push->overflowed) {
		pthread_mutex_unlock(&push->lock);
		reply = courier_post(&push->courier, post->query, &post->body);
		pthread_mutex_lock(&push->lock);
		if (reply.outcome != POST_ACCEPTED && !push->closing)
			push->failure = reply;
		if (reply.outcome == POST_TRY_AGAIN)
			back_off(push, &reply);
	}
	if (reply.outcome == POST_ACCEPTED) {
		push->sent++;
		if (push->backoff_ns)
			tell(push, log_info,
			     xasprintf("%s takes profiles again", push->store.name));
	} else if (push->closing) {
		push->dropped++;
	} else {
		count_drop(push, reply.reason);
	}
	if (reply.outcome == POST_TRY_AGAIN)
		return;
	push->backoff_ns = 0;
	if (push->pace == PUSH_WAIT)
		push->patience_ends_ns = 0;
}

static void *send_queue(void *context)
{
	struct push *push = context;

	pthread_mutex_lock(&push->lock);
	while (!push->closing) {
		if (!push->queue.count) {
			pthread_cond_wait(&push->changed, &push->lock);
			continue;
		}

		cleanup(post_free) struct post post = take_oldest(push);

		push->sending = true;
		deliver(push, &post);
		push->sending = false;
		pthread_cond_broadcast(&push->changed);
	}
	pthread_mutex_unlock(&push->lock);
	return NULL;
}

/* Starts the clock, if it is not running. */
static bool has_patience(struct push *push)
{
	uint64_t timeout_ns = push->store.timeout_ms * NS_PER_MS;

	if (!push->patience_ends_ns) {
		push->patience_ends_ns =
			now_ns() +
			(push->pace == PUSH_WAIT ? timeout_ns : MIN(timeout_ns, MAX_DRAIN_NS));
		pthread_cond_broadcast(&push->changed);
	}
	return now_ns() < push->patience_ends_ns;
}

static void enqueue(struct push *push, struct post post)
{
	pthread_mutex_lock(&push->lock);
	vec_push(&push->queue, post);
	push->queued_bytes += post.body.count;
	pthread_cond_broadcast(&push->changed);
	while (push->queue.count > MAX_QUEUED_POSTS || push->queued_bytes > MAX_QUEUED_BYTES) {
		if (push->pace == PUSH_WAIT && has_patience(push)) {
			await_change(push, push->patience_ends_ns);
			continue;
		}

		struct post oldest = take_oldest(push);

		post_free(&oldest);
		push->overflowed = true;
		count_drop(push, "the queue is full");
	}
	pthread_mutex_unlock(&push->lock);
}

static struct buffer compressed(const struct buffer *plain)
{
	char *data = NULL;
	size_t bytes = 0;
	FILE *out = open_memstream(&data, &bytes);

	if (!out)
		alloc_failed();
	gzip_write(out, plain->items, plain->count);
	if (fclose(out))
		alloc_failed();
	return (struct buffer){ (uint8_t *)data, bytes, bytes };
}

struct job {
	struct push *push;
	const struct report *report;
};

static void push_part(void *context, const struct part *part, struct digest *digest)
{
	const struct job *job = context;
	struct push *push = job->push;
	bool is_ingest = push->store.is_ingest;
	cleanup(upload_free) struct upload upload;
	autovec struct buffer plain = { 0 };

	upload_init(&upload, job->report, part, digest, push->cgroup);
	if (upload.labels_left_out && !push->warned_of_labels) {
		push->warned_of_labels = true;
		log_warning(
			"a pushed profile has at most %d labels, so those after '%s' are left out",
			UPLOAD_MAX_LABELS, upload.labels.items[UPLOAD_MAX_LABELS - 1].key);
	}
	upload_encode(&plain, &upload, is_ingest ? ingest_encode : otlp_encode);
	if (digest->samples.count)
		enqueue(push, (struct post){ is_ingest ? ingest_query(&upload) : xstrdup(""),
					     compressed(&plain) });
}

struct error *push_report(struct push *push, const struct report *report)
{
	if (!push)
		return NULL;
	return digest_each(&report->profile, report->view, push_part,
			   &(struct job){ push, report });
}

static char *cgroup_of(pid_t pid)
{
	autofree char *text = pid ? io_read_kernel_text("/proc/%d/cgroup", pid) : NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (!strncmp(line, "0::", 3))
			return xstrdup(line + 3);
	return NULL;
}

static void push_free(struct push *push)
{
	courier_stop(&push->courier);
	store_free(&push->store);
	vec_each(post, &push->queue)
		post_free(post);
	vec_free(&push->queue);
	free(push->cgroup);
	free(push);
}

struct error *push_open(struct push **opened, const struct push_request *request,
			enum push_pace pace, pid_t target)
{
	*opened = NULL;
	if (!request->url)
		return request->headers_path ? error_new("--push-headers needs --push URL") : NULL;

	struct push *push = xmalloc(sizeof(*push));

	*push = (struct push){ .courier.socket = -1,
			       .pace = pace,
			       .cgroup = cgroup_of(target),
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .changed = PTHREAD_COND_INITIALIZER };

	struct error *error = store_init(&push->store, request->url)
				      ?: courier_start(&push->courier, &push->store, request->headers_path)
				      ?: thread_start(&push->thread, "offcpu-queue", send_queue, push);

	if (error)
		push_free(push);
	else
		*opened = push;
	return error;
}

static bool is_draining(struct push *push)
{
	return (push->queue.count || push->sending) && has_patience(push);
}

bool push_is_draining(struct push *push)
{
	if (!push)
		return false;
	pthread_mutex_lock(&push->lock);

	bool draining = is_draining(push);

	pthread_mutex_unlock(&push->lock);
	return draining;
}

struct error *push_close(struct push *push)
{
	struct error *error = NULL;

	if (!push)
		return NULL;
	pthread_mutex_lock(&push->lock);
	while (push->pace == PUSH_WAIT && is_draining(push))
		await_change(push, push->patience_ends_ns);
	push->closing = true;
	pthread_cond_broadcast(&push->changed);
	pthread_mutex_unlock(&push->lock);
	courier_interrupt(&push->courier);
	pthread_join(push->thread, NULL);
	push->dropped += push->queue.count;
	if (push->dropped)
		error = error_new("pushed %s to %s, and dropped %s: %s",
				  units_counted(push->sent, "profile").text, push->store.name,
				  units_count(push->dropped).text,
				  *push->failure.reason ? push->failure.reason
							: "it did not answer in time");
	else if (push->sent)
		log_info("pushed %s to %s", units_counted(push->sent, "profile").text,
			 push->store.name);
	push_free(push);
	return error;
}
