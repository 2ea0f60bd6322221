/* The options that say how to record. */
#include "base/units.h"
#include "bpf/weight.h"
#include "cli/option.h"

#define MAX_FREQUENCY 100000
#define MIN_STACK_BYTES 512
#define MIN_BUFFER_BYTES (64 * KIB)
#define MAX_BUFFER_BYTES GIB

static struct error *set_frequency(const struct option_use *use)
{
	uint64_t hz;

	TRY(units_parse_count(use->spelling, use->text, 1, MAX_FREQUENCY, &hz));
	use->options->capture.sampler.sampling.frequency = (uint32_t)hz;
	return NULL;
}

static struct error *add_events(const struct option_use *use)
{
	return selectors_parse(&use->options->capture.sampler.sampling.selectors, use->text);
}

static struct error *set_threshold(const struct option_use *use)
{
	struct capture_options *capture = &use->options->capture;

	capture->tracer.adaptive = false;
	TRY(units_parse_duration(use->spelling, use->text, &capture->tracer.threshold_ns));
	if (capture->tracer.threshold_ns > THRESHOLD_MAX_NS)
		return error_new("%s: '%s' is over the limit of 1m", use->spelling, use->text);
	return NULL;
}

static struct error *set_sampler(const struct option_use *use)
{
	struct sampler_options *sampler = &use->options->capture.sampler;
	int choice;

	TRY(option_choose(use, use->text, OPTION_NAMES("auto", "thread", "cpu"), &choice));
	sampler->automatic = choice == 0;
	sampler->layout = choice == 2 ? LAYOUT_CPU : LAYOUT_THREAD;
	return NULL;
}

static struct error *set_per_thread(const struct option_use *use)
{
	use->options->capture.sampler.automatic = false;
	use->options->capture.sampler.layout = LAYOUT_PER_THREAD;
	return NULL;
}

static struct error *set_stack_size(const struct option_use *use)
{
	struct capture_options *capture = &use->options->capture;
	uint64_t bytes;

	TRY(option_size(use, MIN_STACK_BYTES, USER_STACK_MAX_BYTES, &bytes));
	capture->tracer.stack_bytes = capture->sampler.sampling.stack_bytes = roundup(bytes, 8);
	capture->tracer.whole_stacks = false;
	return NULL;
}

static struct error *set_buffer_size(const struct option_use *use)
{
	struct sampler_options *sampler = &use->options->capture.sampler;
	uint64_t bytes;

	TRY(option_size(use, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES, &bytes));
	/* A ring's size is a power of two. */
	for (sampler->buffer_bytes = MIN_BUFFER_BYTES; sampler->buffer_bytes < bytes;)
		sampler->buffer_bytes *= 2;
	return NULL;
}

static struct error *set_resume_hook(const struct option_use *use)
{
	int choice;

	TRY(option_choose(use, use->text, OPTION_NAMES("auto", "tracepoint", "kprobe", "none"),
			  &choice));
	use->options->capture.tracer.resume_hook = choice;
	return NULL;
}

/* clang-format off */
static const struct option_info rows[] = {
	{ 'F', "frequency", "HZ", FOR_RECORD, set_frequency,
		.help = "On-CPU samples a second (199)" },
	{ 'e', "event", "EVENT[,...]", FOR_RECORD, add_events,
		.help = "Events by perf's names, with /period=N/. The first stands for running time" },
	{ 0, "threshold", "DURATION", FOR_RECORD, set_threshold,
		.help = "Keep every wait this long, and sample shorter ones (adapts from 1ms; 0 keeps all)" },
	{ 0, "sampler", "KIND", FOR_RECORD, set_sampler,
		.help = "On-CPU events: auto, thread or cpu (auto)",
		.conflicts = OPTION_NAMES("per-thread") },
	{ 0, "per-thread", NULL, FOR_RECORD, set_per_thread,
		.help = "One on-CPU event and one ring for each thread" },
	{ 0, "stack-size", "SIZE", FOR_RECORD, set_stack_size,
		.help = "Most user stack copied, up to 60K (what is in use, up to 1M)" },
	{ 0, "buffer-size", "SIZE", FOR_RECORD, set_buffer_size,
		.help = "Size of each ring (up to 8M, to fit the machine)" },
	{ 0, "resume-hook", "KIND", FOR_RECORD, set_resume_hook,
		.help = "Where stacks are taken: auto, tracepoint, kprobe or none (auto)" },
};
/* clang-format on */

const struct option_group capture_group = { "How to record", rows, ARRAY_SIZE(rows) };
