#include "collect/inspector.h"

#include <sys/resource.h>
#include <time.h>

#include "base/thread.h"
#include "collect/inspection.h"
#include "collect/watchdog.h"
#include "elf/debuginfod.h"

/* Stacks may fill this much of the queue. Changes to address spaces may fill as much again. */
#define MAX_STACK_BACKLOG_BYTES (128 * MIB)
/* In a burst, the thread starts on the requests once there are this many. */
#define BATCH_BYTES (256 * KIB)
/* Batches are used again, since fresh memory costs more than the unwinding of what fills it. */
#define SPARE_BATCHES 32
/* A search of /proc takes as long as a thousand stacks, so it is left out when this many wait. */
#define MAX_BATCHES_FOR_SEARCH 64

/* The short one is just over the second for which libdebuginfod sleeps between its checks. */
static const uint64_t patience_ns[] = {
	[PATIENCE_NORMAL] = 3 * NS_PER_S,
	[PATIENCE_SHORT] = 1200 * NS_PER_MS,
	[PATIENCE_NONE] = 0,
};

struct tally {
	uint64_t requests;
	uint64_t bytes;
};

typedef VEC(struct buffer) batch_list;

struct inspector {
	pthread_t thread;
	struct inspection *inspection; /* the thread's own */
	size_t most_spares;

	pthread_mutex_t lock; /* guards the next six, and is never held during a request */
	pthread_cond_t sent;
	batch_list requests; /* oldest first */
	batch_list spares;
	struct buffer answers;
	struct tally handled;
	bool stopping;

	/* The main thread's own. */
	struct buffer unsent;
	struct buffer received;
	struct tally asked;
	struct tally answered;
	bool asked_in_haste; /* since the last poll */
	uint64_t haste_ns;
	bool dropped; /* a change to an address space */
	enum patience patience;
	struct namer *namer; /* only to watch it */
	struct watchdog watchdog;
	struct watchdog namer_watchdog;
};

/* Gives up the last batch, and waits for the next. Returns false once the inspector is stopping. */
static bool take_batch(struct inspector *inspector, struct buffer *batch)
{
	batch_list *requests = &inspector->requests;

	batch->count = 0;
	pthread_mutex_lock(&inspector->lock);
	if (batch->capacity <= 4 * BATCH_BYTES && inspector->spares.count < inspector->most_spares)
		vec_push(&inspector->spares, *batch);
	else
		free(batch->items);
	*batch = (struct buffer){ 0 };
	while (!inspector->requests.count && !inspector->stopping)
		pthread_cond_wait(&inspector->sent, &inspector->lock);
	if (requests->count) {
		*batch = requests->items[0];
		memmove(requests->items, requests->items + 1, --requests->count * sizeof(*batch));
	}

	bool stopping = inspector->stopping;

	pthread_mutex_unlock(&inspector->lock);
	return !stopping;
}

static bool is_behind(struct inspector *inspector)
{
	pthread_mutex_lock(&inspector->lock);

	bool behind = inspector->requests.count > MAX_BATCHES_FOR_SEARCH;

	pthread_mutex_unlock(&inspector->lock);
	return behind;
}

/* Each request's answers are posted at once, since the next request may never return. */
static void handle_batch(struct inspector *inspector, const struct buffer *batch)
{
	autovec struct buffer answers = { 0 };
	const struct letter *request;
	bool stopping = false;

	for (size_t offset = 0; !stopping && (request = mail_next(batch, &offset));) {
		answers.count = 0;
		if (request->kind != ASK_OTHER_END || !is_behind(inspector))
			inspection_handle(inspector->inspection, request, &answers);
		pthread_mutex_lock(&inspector->lock);
		buffer_add(&inspector->answers, answers.items, answers.count);
		inspector->handled.requests++;
		inspector->handled.bytes += sizeof(*request) + request->bytes;
		stopping = inspector->stopping;
		pthread_mutex_unlock(&inspector->lock);
	}
}

static void *serve(void *argument)
{
	autovec struct buffer batch = { 0 };
	struct inspector *inspector = argument;

	setpriority(PRIO_PROCESS, 0, READER_NICE);
	while (take_batch(inspector, &batch))
		handle_batch(inspector, &batch);
	/* Closing a file can hang too. */
	inspection_free(inspector->inspection);
	return NULL;
}

static void free_batches(batch_list *batches)
{
	vec_each(batch, batches)
		free(batch->items);
	vec_free(batches);
}

static void release(struct inspector *inspector)
{
	pthread_cond_destroy(&inspector->sent);
	pthread_mutex_destroy(&inspector->lock);
	free_batches(&inspector->requests);
	free_batches(&inspector->spares);
	vec_free(&inspector->answers);
	vec_free(&inspector->unsent);
	vec_free(&inspector->received);
	free(inspector);
}

struct error *inspector_start(size_t descriptors, size_t warm_bytes, int descriptions,
			      struct inspector **result)
{
	autoclose int owned = descriptions;
	struct namer *namer;

	TRY(namer_start(&namer));

	struct inspector *inspector = xcalloc(1, sizeof(*inspector));

	inspector->namer = namer;
	inspector->inspection = inspection_new(namer, descriptors, take_fd(&owned));
	inspector->most_spares = SPARE_BATCHES + warm_bytes / BATCH_BYTES;
	/* The last request of a batch runs past its end. */
	while (inspector->spares.count < warm_bytes / BATCH_BYTES)
		buffer_warm(vec_push(&inspector->spares, (struct buffer){ 0 }),
			    BATCH_BYTES + 32 * KIB);
	pthread_mutex_init(&inspector->lock, NULL);
	pthread_cond_init(&inspector->sent, NULL);

	struct error *error = thread_start(&inspector->thread, "offcpu-inspect", serve, inspector);

	if (error) {
		inspection_free(inspector->inspection);
		release(inspector);
		return error;
	}
	watchdog_init(&inspector->watchdog, inspector->thread);
	watchdog_init(&inspector->namer_watchdog, namer_thread(namer));
	*result = inspector;
	return NULL;
}

void inspector_free(struct inspector *inspector)
{
	struct timespec deadline;

	if (!inspector)
		return;
	pthread_mutex_lock(&inspector->lock);
	inspector->stopping = true;
	pthread_mutex_unlock(&inspector->lock);
	pthread_cond_signal(&inspector->sent);

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += !inspector_names_have_hung(inspector);
	/* A thread that is left behind may still return, so all that it uses must stay. */
	if (pthread_timedjoin_np(inspector->thread, NULL, &deadline))
		pthread_detach(inspector->thread);
	else
		release(inspector);
}

void inspector_set_patience(struct inspector *inspector, enum patience patience)
{
	inspector->patience = patience;
	if (patience != PATIENCE_NORMAL)
		debuginfod_hurry();
}

static void queue(struct inspector *inspector, enum letter_kind kind, const void *head,
		  size_t head_bytes, const void *tail, size_t tail_bytes)
{
	mail_add(&inspector->unsent, kind, head, head_bytes, tail, tail_bytes);
	inspector->asked_in_haste |= kind >= ASK_LOAD && kind <= ASK_HOLDER;
	inspector->asked.requests++;
	inspector->asked.bytes += sizeof(struct letter) + head_bytes + tail_bytes;
}

bool inspector_ask(struct inspector *inspector, enum letter_kind kind, const void *head,
		   size_t head_bytes, const void *tail, size_t tail_bytes)
{
	bool is_stack = kind == ASK_UNWIND || kind == ASK_FETCH || kind == ASK_PIECES;
	uint64_t room = is_stack ? MAX_STACK_BACKLOG_BYTES : 2 * MAX_STACK_BACKLOG_BYTES;

	if (inspector_has_hung(inspector) ||
	    inspector->asked.bytes - inspector->answered.bytes > room) {
		inspector->dropped |= kind <= ASK_FORGET;
		return false;
	}
	if (inspector->dropped)
		queue(inspector, ASK_FORGET, NULL, 0, NULL, 0);
	inspector->dropped = false;
	queue(inspector, kind, head, head_bytes, tail, tail_bytes);
	if (inspector->unsent.count >= BATCH_BYTES)
		inspector_send(inspector);
	return true;
}

void inspector_send(struct inspector *inspector)
{
	batch_list *requests = &inspector->requests, *spares = &inspector->spares;
	struct buffer *unsent = &inspector->unsent;

	if (!unsent->count)
		return;
	pthread_mutex_lock(&inspector->lock);
	if (requests->count &&
	    requests->items[requests->count - 1].count + unsent->count < BATCH_BYTES) {
		buffer_add(&requests->items[requests->count - 1], unsent->items, unsent->count);
	} else {
		vec_push(requests, *unsent);
		*unsent = spares->count ? spares->items[--spares->count] : (struct buffer){ 0 };
	}
	pthread_mutex_unlock(&inspector->lock);
	pthread_cond_signal(&inspector->sent);
	unsent->count = 0;
}

void inspector_poll(struct inspector *inspector, uint64_t now_ns,
		    void (*accept)(void *context, const struct letter *answer), void *context)
{
	struct namer_progress names = namer_progress(inspector->namer);
	const struct letter *answer;

	pthread_mutex_lock(&inspector->lock);
	mail_swap(&inspector->received, &inspector->answers);
	inspector->answered = inspector->handled;
	pthread_mutex_unlock(&inspector->lock);

	if (inspector->asked_in_haste)
		inspector->haste_ns = now_ns;
	inspector->asked_in_haste = false;
	watchdog_look(&inspector->watchdog, now_ns, inspector->asked.requests,
		      inspector->answered.requests);
	watchdog_look(&inspector->namer_watchdog, now_ns, names.asked, names.answered);
	for (size_t offset = 0; (answer = mail_next(&inspector->received, &offset));)
		accept(context, answer);
	mail_clear(&inspector->received);
}

uint64_t inspector_asked(const struct inspector *inspector)
{
	return inspector->asked.requests;
}

uint64_t inspector_answered(const struct inspector *inspector)
{
	return inspector->answered.requests;
}

uint64_t inspector_haste_ns(const struct inspector *inspector)
{
	return inspector->haste_ns;
}

double inspector_fullness(const struct inspector *inspector)
{
	if (inspector_has_hung(inspector))
		return 0;
	return (double)(inspector->asked.bytes - inspector->answered.bytes) /
	       MAX_STACK_BACKLOG_BYTES;
}

bool inspector_has_hung(const struct inspector *inspector)
{
	return watchdog_has_hung(&inspector->watchdog, patience_ns[inspector->patience]);
}

bool inspector_names_have_hung(const struct inspector *inspector)
{
	if (debuginfod_is_ending())
		return false;
	return inspector_has_hung(inspector) ||
	       watchdog_has_hung(&inspector->namer_watchdog, patience_ns[inspector->patience]);
}
