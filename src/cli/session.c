#include "cli/session.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "base/limit.h"
#include "base/log.h"
#include "base/units.h"

/* Leaves time for a tick and a write within the second that is promised. */
#define FLUSH_NS (900 * NS_PER_MS)
#define STATUS_NS (200 * NS_PER_MS)
/* For the BPF objects, the outputs and what is opened in passing. */
#define RESERVED_DESCRIPTORS 64
#define MAX_FILE_DESCRIPTORS 4096
/* The work is bounded by the sampling rates, and must go on when the target fills every CPU. */
#define READER_NICE (-15)

/* Raises the limit as far as it goes, and returns how many are free for files and events. */
static size_t claim_descriptors(void)
{
	autovec cpu_list online = { 0 };

	error_free(cpus_read_online(&online));
	return minus_or_zero(limit_raise(RLIMIT_NOFILE), RESERVED_DESCRIPTORS + 2 * online.count);
}

static void show_warning(const char *warning)
{
	log_warning("%s", warning);
}

struct error *session_open(struct session *session, const struct options *options)
{
	struct capture_options capture = options->capture;
	size_t descriptors = claim_descriptors();
	size_t for_files = MIN(descriptors / 4, MAX_FILE_DESCRIPTORS);
	struct timespec now;

	*session = (struct session){ options, .target = target_describe(&options->target) };
	limit_raise(RLIMIT_MEMLOCK);
	capture.sampler.descriptors = descriptors - for_files;
	TRY(capture_open(&capture, &options->target, &session->capture));
	capture_each_warning(session->capture, show_warning);
	TRY(collector_open(session->capture, &options->target, MAX(for_files, 4),
			   &session->collector));
	setpriority(PRIO_PROCESS, 0, READER_NICE);
	if (capture_resume_hook(session->capture) == RESUME_NONE &&
	    capture.tracer.resume_hook == RESUME_AUTO)
		log_warning("neither sched_exit_tp nor a kprobe can be used here, so stacks are "
			    "copied at every switch, which costs several times more");
	session->began_ns = collector_start_ns(session->collector);
	clock_gettime(CLOCK_REALTIME, &now);
	session->unix_offset_ns =
		now.tv_sec * NS_PER_S + now.tv_nsec - capture_now_ns(session->capture);
	return NULL;
}

void session_close(struct session *session)
{
	capture_free(take(session->capture));
	collector_free(take(session->collector));
	free(take(session->target));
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

uint64_t session_period_unix_ns(const struct session *session)
{
	return collector_start_ns(session->collector) + session->unix_offset_ns;
}

static void record_info(struct session *session)
{
	const struct sampling *sampling = &capture_sampler(session->capture)->sampling;
	autofree char *boot_id = io_read_kernel_text("/proc/sys/kernel/random/boot_id");
	struct recorder *recorder = session->recorder;
	struct run_info info = {
		.began_unix_ns = session_period_unix_ns(session),
		.sample_interval_ns = sample_interval_ns(sampling),
	};
	struct utsname system;

	uname(&system);
	if (boot_id)
		boot_id[strcspn(boot_id, "\n")] = 0;
	info.target = recorder_string(recorder, session->target);
	info.host = recorder_string(recorder, system.nodename);
	info.kernel = recorder_string(recorder, system.release);
	info.machine = recorder_string(recorder, system.machine);
	info.boot_id = recorder_string(recorder, boot_id ?: system.nodename);
	info.recorder = recorder_string(recorder, OFFCPU_VERSION);
	info.resume_hook =
		recorder_string(recorder, resume_hook_name(capture_resume_hook(session->capture)));
	vec_each(selector, &sampling->selectors)
		info.events[info.event_count++] = recorder_string(recorder, selector->name);
	vec_each(label, &session->options->view.labels) {
		info.labels[info.label_count][0] = recorder_string(recorder, label->key);
		info.labels[info.label_count++][1] = recorder_string(recorder, label->value);
	}
	recorder_info(recorder, info);
}

void session_begin(struct session *session, int fd)
{
	session->recorder = recorder_new(fd);
	session->flushed_ns = collector_start_ns(session->collector);
	record_info(session);
	collector_begin(session->collector, session->recorder);
}

static void show_status(struct session *session, uint64_t now_ns)
{
	struct collector_progress progress = collector_progress(session->collector);
	autofree char *line =
		xasprintf("%.0f s: %s, %s kept, %s, %s lost. Ctrl-C ends.",
			  (double)(now_ns - session->began_ns) / NS_PER_S,
			  units_counted(progress.threads, "thread").text,
			  units_counted(progress.kept_waits, "wait").text,
			  units_counted(progress.samples, "sample").text,
			  units_count(capture_losses(session->capture, false).records).text);

	log_status(line);
	session->shown_ns = now_ns;
}

struct error *session_step(struct session *session)
{
	uint64_t now_ns = capture_now_ns(session->capture);

	TRY(capture_tend(session->capture));
	if (now_ns - session->flushed_ns >= FLUSH_NS || capture_wants_cut(session->capture)) {
		session->flushed_ns = now_ns;
		TRY(collector_flush(session->collector));
	} else {
		collector_read(session->collector);
	}
	/* A command has the terminal to itself. */
	if (!session->options->target.command && now_ns - session->shown_ns >= STATUS_NS)
		show_status(session, now_ns);
	return NULL;
}

struct error *session_end(struct session *session, uint64_t when_ns, struct spool *spool)
{
	if (!session->options->target.command)
		log_status("");

	struct error *error = collector_end(session->collector, when_ns);
	int failure = recorder_failure(session->recorder);

	*spool = recorder_close(take(session->recorder));
	if (!failure)
		return error;
	return error_first(
		error, error_hint(error_errno(failure, "cannot write the recording, so it "
						       "stopped early"),
				  "Make room, or put it on another disk with -o FILE.data. Any "
				  "part that reached the disk opens as an incomplete recording."));
}
