#include "capture/capture.h"

#include <time.h>

#include "base/log.h"
#include "capture/kernel_bugs.h"
#include "capture/upkeep.h"
#include "target/proc.h"

#define TICK_NS (40 * NS_PER_MS)
/* Each tick starts with cold caches, which is most of offcpu's own work on a steady target. */
#define SETTLED_TICK_NS (150 * NS_PER_MS)
/* Under --per-thread, a new thread has no samples until the next tick. */
#define PER_THREAD_TICK_NS (4 * NS_PER_MS)
/* Ticks shorten until each brings about this much, which stays in the caches and is used again. */
#define TICK_BYTES (2 * MIB)
#define SHORTEST_TICK_NS (2 * NS_PER_MS)
/* However large the rings, the stacks of a larger read might not fit in the queue to unwind. */
#define MAX_READ_BYTES (128 * MIB)
/* A record's time is taken before it is written. This is how long it may take to appear. */
#define SETTLE_NS (2 * NS_PER_MS)
/* Long enough for every CPU to see a cut before it comes. */
#define CUT_NOTICE_NS (100 * NS_PER_US)
#define LONG_WAIT_NS NS_PER_S
#define WATCHED_WAIT_NS NS_PER_MS
#define ADOPTION_PASSES 64

struct capture {
	const struct target *target;
	struct tracer *tracer;
	struct sampler sampler;
	struct upkeep upkeep;
	struct merge merge;
	int64_t clock_offset_ns;
	message_handler *handler;
	void *context;

	uint64_t read_ns;
	size_t read_bytes;
	uint64_t filling_ns; /* how long TICK_BYTES took to come, or 0 */

	uint64_t cgroup_moves;
	bool watched;
	bool may_settle;
	bool settled;
	enum cut_kind last_cut;
};

uint64_t capture_now_ns(const struct capture *capture)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec - capture->clock_offset_ns;
}

static void sleep_until(const struct capture *capture, uint64_t when_ns)
{
	for (uint64_t left; (left = minus_or_zero(when_ns, capture_now_ns(capture)));)
		nanosleep(&(struct timespec){ (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) },
			  NULL);
}

/* Scans until a pass finds nobody new: a target may fork before the iterator reaches it. */
static struct error *adopt_targets(struct capture *capture)
{
	volatile struct tracer_counters *counters = tracer_counters(capture->tracer);
	autovec struct buffer reports = { 0 };

	tracer_control(capture->tracer)->adopting = true;
	for (int pass = 0; pass < ADOPTION_PASSES; pass++) {
		uint64_t before = counters->adopted;

		counters->skipped_children = 0;
		TRY(tracer_scan(capture->tracer, &reports));
		if (counters->adopted == before)
			break;
	}
	tracer_control(capture->tracer)->adopting = false;
	if (capture_targets_gone(capture) && !counters->adopted)
		return error_new("the target exited before recording could start");
	return NULL;
}

struct error *capture_open(const struct capture_options *options, const struct target *target,
			   struct capture **result)
{
	struct capture *capture = *result = xcalloc(1, sizeof(*capture));

	capture->target = target;
	capture->watched = options->watched;
	/* A fixed threshold sets no limit to a burst, and a move into a cgroup needs its scan. */
	capture->may_settle =
		!options->watched && options->tracer.adaptive && target->selection != SELECT_CGROUP;
	capture->clock_offset_ns = proc_clock_offset_ns();
	TRY(tracer_open(&options->tracer, target, &capture->tracer));
	TRY(sampler_init(&capture->sampler, &options->sampler, capture->tracer));
	TRY(adopt_targets(capture));
	merge_warm(&capture->merge, capture_warm_bytes(capture));
	rings_warm(capture->sampler.rings, capture_warm_bytes(capture));
	TRY(upkeep_open(&capture->upkeep, &capture->sampler, target));
	upkeep_begin_reviews(&capture->upkeep, capture_now_ns(capture));
	return NULL;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	sampler_free(&capture->sampler);
	tracer_free(capture->tracer);
	merge_free(&capture->merge);
	free(capture);
}

const struct sampler_options *capture_sampler(const struct capture *capture)
{
	return &capture->sampler.options;
}

bool capture_path(const struct capture *capture, uint64_t key, struct stored_path *path)
{
	return tracer_path(capture->tracer, key, path);
}

int capture_open_descriptions(const struct capture *capture)
{
	return tracer_open_descriptions(capture->tracer);
}

int capture_open_names(const struct capture *capture)
{
	return tracer_open_names(capture->tracer);
}

enum resume_hook capture_resume_hook(const struct capture *capture)
{
	return tracer_resume_hook(capture->tracer);
}

size_t capture_warm_bytes(const struct capture *capture)
{
	size_t threads = tracer_counters(capture->tracer)->adopted;

	return minus_or_zero(MIN(capture->sampler.backlog_bytes, threads * MIB), BACKLOG_BYTES) / 4;
}

size_t capture_ring_bytes(const struct capture *capture)
{
	return capture->sampler.setup.cpu_ring_bytes;
}

void capture_each_warning(const struct capture *capture, void (*show)(const char *warning))
{
	bool uses_clock_event = false;

	vec_each(selector, &capture->sampler.options.sampling.selectors)
		uses_clock_event |= selector_is_clock(selector);
	for (int bug = 0; bug < BUG_COUNT; bug++) {
		autofree char *warning = kernel_bug_warning(bug, uses_clock_event);

		if (warning)
			show(warning);
	}
}

static void pass_on(void *context, const struct message *message)
{
	struct capture *capture = context;

	upkeep_hear(&capture->upkeep, message);
	if (message->kind != MESSAGE_EVENTS_GONE)
		capture->handler(capture->context, message);
}

static void gather(struct capture *capture)
{
	volatile struct tracer_counters *counters = tracer_counters(capture->tracer);
	struct exit_record record;

	rings_take(capture->sampler.rings, &capture->merge);
	if (!counters->ring_full && !counters->ring_missing)
		return;
	while (tracer_pop_spilled(capture->tracer, &record))
		memcpy(merge_add(&capture->merge, MESSAGE_TRACER, record.last.since_ns,
				 sizeof(record)),
		       &record, sizeof(record));
}

static void measure_flow(struct capture *capture)
{
	uint64_t now_ns = capture_now_ns(capture), tick_ns = capture_tick_ns(capture);
	size_t bytes = capture->merge.bodies.count;

	/* What piles up during a long tick does not show that offcpu is behind. */
	capture->read_bytes = bytes * TICK_NS / MAX(tick_ns, TICK_NS);
	capture->filling_ns = MIN(now_ns - capture->read_ns, NS_PER_S) * TICK_BYTES / MAX(bytes, 1);
	capture->read_ns = now_ns;
	/* The next burst might not fit. */
	if (bytes > capture->sampler.backlog_bytes / 4)
		capture->may_settle = false;
}

void capture_read_until(struct capture *capture, uint64_t until_ns, message_handler *handler,
			void *context)
{
	sleep_until(capture, until_ns + SETTLE_NS);
	gather(capture);
	measure_flow(capture);
	capture->handler = handler;
	capture->context = context;
	merge_deliver(&capture->merge, until_ns, pass_on, capture);
}

uint64_t capture_read(struct capture *capture, message_handler *handler, void *context)
{
	uint64_t until_ns = capture_now_ns(capture) - SETTLE_NS;

	capture_read_until(capture, until_ns, handler, context);
	return until_ns;
}

void capture_peek(struct capture *capture, message_handler *handler, void *context)
{
	sleep_until(capture, capture_now_ns(capture) + SETTLE_NS);
	gather(capture);
	merge_peek(&capture->merge, handler, context);
}

struct error *capture_cut(struct capture *capture, enum cut_kind kind, uint64_t when_ns,
			  struct cut *cut)
{
	volatile struct tracer_control *control = tracer_control(capture->tracer);
	/* Without a resume hook, waits that are open at the start have no other stacks. */
	bool all_stacks = kind == CUT_CLOSING ||
			  (kind == CUT_OPENING && capture_resume_hook(capture) == RESUME_NONE);

	cut->time_ns = MAX(when_ns, capture_now_ns(capture) + CUT_NOTICE_NS);
	control->cut_ns = cut->time_ns;
	if (kind == CUT_CLOSING)
		control->keep_before_ns = cut->time_ns;
	capture->cgroup_moves = tracer_counters(capture->tracer)->cgroup_moves;
	sleep_until(capture, cut->time_ns);

	uint64_t long_ns = capture->watched ? WATCHED_WAIT_NS : LONG_WAIT_NS;

	/* A new period has none of the stacks that were given before it. */
	control->repeat_stacks =
		all_stacks || (capture->watched && capture->last_cut != CUT_PASSING);
	capture->last_cut = kind;
	control->stacks_before_ns = all_stacks		  ? UINT64_MAX
				    : kind == CUT_PASSING ? minus_or_zero(cut->time_ns, long_ns)
							  : 0;
	struct error *error = tracer_scan(capture->tracer, &cut->reports);

	control->stacks_before_ns = 0;
	cut_index(cut);
	if (!error && kind == CUT_PASSING && capture->sampler.options.layout == LAYOUT_PER_THREAD)
		upkeep_match_threads(&capture->upkeep, cut);
	return error;
}

void capture_resume(struct capture *capture)
{
	tracer_control(capture->tracer)->keep_before_ns = 0;
}

struct error *capture_tend(struct capture *capture)
{
	return upkeep_tend(&capture->upkeep, capture_now_ns(capture), &capture->merge);
}

void capture_set_settled(struct capture *capture, bool settled)
{
	/* Threads' own events need their reviews. */
	settled &= capture->may_settle && capture->sampler.options.layout == LAYOUT_CPU;
	if (settled != capture->settled)
		log_debug("reading the rings %s often", settled ? "less" : "more");
	capture->settled = settled;
}

uint64_t capture_tick_ns(const struct capture *capture)
{
	uint64_t most_ns = capture->sampler.options.layout == LAYOUT_PER_THREAD ? PER_THREAD_TICK_NS
			   : capture->settled					? SETTLED_TICK_NS
										: TICK_NS;

	return MIN(most_ns, MAX(capture->filling_ns ?: most_ns, SHORTEST_TICK_NS));
}

double capture_fullness(const struct capture *capture)
{
	return (double)capture->read_bytes /
	       (double)MIN(capture->sampler.backlog_bytes, MAX_READ_BYTES);
}

struct error *capture_set_halvings(struct capture *capture, uint32_t halvings)
{
	log_debug("sampling at 1/%u of the rates", 1U << halvings);
	tracer_control(capture->tracer)->keep_halvings = halvings;
	return upkeep_slow_down(&capture->upkeep, halvings);
}

bool capture_wants_cut(struct capture *capture)
{
	return tracer_counters(capture->tracer)->cgroup_moves != capture->cgroup_moves;
}

bool capture_targets_gone(struct capture *capture)
{
	enum selection selection = capture->target->selection;

	return (selection == SELECT_PROCESSES || selection == SELECT_THREADS) &&
	       !tracer_counters(capture->tracer)->named_alive;
}

struct capture_losses capture_losses(struct capture *capture, bool thorough)
{
	struct tracer_counters counters = *tracer_counters(capture->tracer);
	struct ring_losses rings = rings_losses(capture->sampler.rings, thorough);
	struct capture_losses losses = {
		.records = MAX(rings.lost, counters.ring_full) + counters.ring_missing,
		.samples = minus_or_zero(rings.lost, counters.ring_full),
		.throttles = rings.throttles,
		.untracked_threads = counters.untracked,
		.skipped_hooks = tracer_skipped_runs(capture->tracer),
		.unseen_wakeups = counters.unseen_wakeups,
		.skipped_children = counters.skipped_children,
		.overflow_threads = counters.overflow_threads,
	};

	for (int state = 0; state < STATE_COUNT; state++)
		losses.overflow_ns[state] = counters.overflow_ns[state];
	return losses;
}
