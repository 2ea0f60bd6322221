#include "collect/engine.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "base/limit.h"
#include "target/proc.h"

/* Leaves time for a write within the second that is promised. */
#define FLUSH_NS (900 * NS_PER_MS)
/* The tick while the start, a flush or the end waits for the inspector. */
#define EAGER_TICK_NS (2 * NS_PER_MS)
/* And while a command starts: BPF reads its runtime's frames only once it has been recognised. */
#define LAUNCH_NS (100 * NS_PER_MS)
#define CALM_NS NS_PER_S
/* For the BPF objects, the outputs and what is opened in passing. */
#define RESERVED_DESCRIPTORS 96
#define MAX_FILE_DESCRIPTORS 4096

/* Raises the limit as far as it goes, and returns how many are free for files and events. */
static size_t claim_descriptors(void)
{
	autovec cpu_list online = { 0 };

	error_free(cpus_read_online(&online));
	return minus_or_zero(limit_raise(RLIMIT_NOFILE), RESERVED_DESCRIPTORS + 2 * online.count);
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct error *engine_open(struct engine *engine, const struct engine_options *options)
{
	struct capture_options capture = options->capture;
	size_t descriptors = claim_descriptors();
	size_t for_files = MIN(descriptors / 4, MAX_FILE_DESCRIPTORS);
	struct collector_options collector = { options->target, MAX(for_files, 4), options->warn,
					       capture.watched };

	*engine = (struct engine){ *options, .target = target_describe(options->target),
				   .clock_offset_ns = proc_clock_offset_ns() };
	limit_raise(RLIMIT_MEMLOCK);
	capture.sampler.descriptors = descriptors - for_files;
	TRY(capture_open(&capture, options->target, &engine->capture));
	capture_each_warning(engine->capture, options->warn);
	TRY(collector_open(engine->capture, &collector, &engine->collector));
	setpriority(PRIO_PROCESS, 0, READER_NICE);
	if (capture_resume_hook(engine->capture) == RESUME_NONE &&
	    capture.tracer.resume_hook == RESUME_AUTO)
		options->warn("neither sched_exit_tp nor a kprobe can be used here, so stacks are "
			      "copied at every switch, which costs several times more");
	return NULL;
}

void engine_close(struct engine *engine)
{
	capture_free(take(engine->capture));
	collector_free(take(engine->collector));
	free(take(engine->target));
	vec_free(&engine->period_starts_unix_ns);
}

uint64_t engine_now_ns(const struct engine *engine)
{
	return clock_ns(CLOCK_MONOTONIC) - engine->clock_offset_ns;
}

struct error *engine_start(struct engine *engine)
{
	TRY(collector_start(engine->collector));
	engine->began_ns = collector_start_ns(engine->collector);
	engine->unix_offset_ns = clock_ns(CLOCK_REALTIME) - engine_now_ns(engine);
	return NULL;
}

static uint64_t sample_interval_ns(const struct sampling *sampling)
{
	const struct selector *first = &sampling->selectors.items[0];

	if (first->user_only || first->kernel_only)
		return 0;
	if (selector_is_clock(first) && first->period)
		return first->period;
	if (selector_is_clock(first) || (selector_is_hardware(first) && !first->period))
		return NS_PER_S / sampling->frequency;
	return 0;
}

uint64_t engine_period_unix_ns(const struct engine *engine)
{
	return collector_start_ns(engine->collector) + engine->unix_offset_ns;
}

static void record_info(const struct engine *engine, struct recorder *recorder)
{
	const struct sampling *sampling = &capture_sampler(engine->capture)->sampling;
	autofree char *boot_id = io_read_kernel_text("/proc/sys/kernel/random/boot_id");
	struct run_info info = {
		.began_unix_ns = engine_period_unix_ns(engine),
		.sample_interval_ns = sample_interval_ns(sampling),
	};
	struct utsname system;

	if (engine->options.target->selection == SELECT_COMMAND)
		info.launched_pid = (uint32_t)engine->options.target->ids.items[0];
	uname(&system);
	if (boot_id)
		boot_id[strcspn(boot_id, "\n")] = 0;
	info.target = recorder_string(recorder, engine->target);
	info.host = recorder_string(recorder, system.nodename);
	info.kernel = recorder_string(recorder, system.release);
	info.machine = recorder_string(recorder, system.machine);
	info.boot_id = recorder_string(recorder, boot_id ?: system.nodename);
	info.recorder = recorder_string(recorder, OFFCPU_VERSION);
	info.resume_hook =
		recorder_string(recorder, resume_hook_name(capture_resume_hook(engine->capture)));
	vec_each(selector, &sampling->selectors)
		info.events[info.event_count++] = recorder_string(recorder, selector->name);
	for (size_t i = 0; i < engine->options.label_count; i++) {
		const struct engine_label *label = &engine->options.labels[i];

		info.labels[info.label_count][0] = recorder_string(recorder, label->key);
		info.labels[info.label_count++][1] = recorder_string(recorder, label->value);
	}
	recorder_info(recorder, info);
}

void engine_begin(struct engine *engine, int fd)
{
	struct recorder *recorder = recorder_new(fd);

	engine->recording = true;
	engine->noted_rates = false;
	engine->flushed_ns = collector_start_ns(engine->collector);
	vec_push(&engine->period_starts_unix_ns, engine_period_unix_ns(engine));
	record_info(engine, recorder);
	collector_begin(engine->collector, recorder);
}

/* The hooks are removed as soon as the last period has its stacks, since names can take long. */
static void finish(struct engine *engine)
{
	if (!engine->capture) {
		collector_poll(engine->collector, engine_now_ns(engine));
		return;
	}
	collector_read(engine->collector);
	if (collector_leave_capture(engine->collector))
		capture_free(take(engine->capture));
}

static struct error *govern(struct engine *engine)
{
	struct governor *governor = &engine->governor;
	double fullness = MAX(capture_fullness(engine->capture),
			      collector_progress(engine->collector).fullness);

	if (governor_review(governor, engine_now_ns(engine), fullness))
		TRY(capture_set_halvings(engine->capture, governor->halvings));
	if (governor->halvings && !engine->noted_rates) {
		collector_note(engine->collector,
			       "offcpu fell behind and lowered its sampling rates for a time. "
			       "Total times are exact, but stacks and events are less precise.");
		engine->noted_rates = true;
	}
	return NULL;
}

/*
 * Whether the targets seem to have done with new processes, files and peers. Each time that this
 * proves wrong costs one late read, and the calm must then outlast all that came before it.
 */
static bool has_settled(const struct engine *engine, uint64_t now_ns)
{
	struct collector_progress progress = collector_progress(engine->collector);

	return engine->recording && !progress.unfinished_periods &&
	       minus_or_zero(now_ns, progress.haste_ns) >
		       MAX(minus_or_zero(progress.haste_ns, engine->began_ns), CALM_NS);
}

struct error *engine_step(struct engine *engine)
{
	uint64_t now_ns = engine_now_ns(engine);

	if (engine->stopped) {
		finish(engine);
		return NULL;
	}
	TRY(capture_tend(engine->capture));
	if (engine->recording &&
	    (now_ns - engine->flushed_ns >= FLUSH_NS || capture_wants_cut(engine->capture))) {
		engine->flushed_ns = now_ns;
		TRY(collector_flush(engine->collector));
		TRY(govern(engine));
	}
	collector_read(engine->collector);
	capture_set_settled(engine->capture, has_settled(engine, now_ns));
	return engine->recording ? govern(engine) : NULL;
}

uint64_t engine_tick_ns(const struct engine *engine)
{
	uint64_t now_ns = engine_now_ns(engine);
	bool launching = engine->options.target->selection == SELECT_COMMAND &&
			 now_ns - engine->began_ns < LAUNCH_NS;

	if (launching || !engine->recording || collector_progress(engine->collector).overdue)
		return EAGER_TICK_NS;
	return MIN(capture_tick_ns(engine->capture),
		   minus_or_zero(engine->flushed_ns + FLUSH_NS, now_ns));
}

struct error *engine_end(struct engine *engine, uint64_t when_ns, enum ending ending)
{
	engine->recording = false;
	return collector_end(engine->collector, when_ns, ending);
}

void engine_stop(struct engine *engine)
{
	engine->stopped = true;
}

bool engine_take(struct engine *engine, struct finished_period *period)
{
	struct recorder *recorder = collector_take_finished(engine->collector);
	uint64_t *starts = engine->period_starts_unix_ns.items;

	if (!recorder)
		return false;

	int failure = recorder_failure(recorder);

	*period = (struct finished_period){ recorder_close(recorder), starts[0], NULL };
	memmove(starts, starts + 1, --engine->period_starts_unix_ns.count * sizeof(*starts));
	if (failure)
		period->error = error_hint(
			error_errno(failure, "cannot write the recording, so it stopped early"),
			"Make room, or put it on another disk with -o FILE.data. Any "
			"part that reached the disk opens as an incomplete recording.");
	return true;
}
