#include "capture/sampler.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/perf.h"

#define CPU_RING_BYTES (8 * MIB)
#define ALL_CPU_RINGS_BYTES (128 * MIB)
#define THREAD_RING_BYTES MIB
#define ALL_THREAD_RINGS_BYTES (32 * MIB)
#define SMALLEST_RING_BYTES (128 * KIB)
/* Past this many, opening takes too long, and every new thread inherits too much. */
#define AUTO_MAX_DESCRIPTORS 4096

static size_t ring_bytes(size_t most, size_t least, size_t budget, size_t rings)
{
	while (most > least && most * rings > budget)
		most /= 2;
	return most;
}

/* Tries the real attribute on ourselves, since some PMUs count but cannot sample. */
static bool can_sample(struct sampler *sampler)
{
	cleanup(events_free) event_list events = { 0 };
	pid_t self = 0;

	events_add_sampling(&events, &sampler->options.sampling, LAYOUT_PER_THREAD,
			    &sampler->topology, &(pid_list){ &self, 1, 1 });
	vec_each(event, &events) {
		autoclose int fd = perf_open(&event->attr, self, EVENT_ANY);

		if (fd < 0)
			return false;
	}
	return true;
}

static struct error *choose_selectors(struct sampler *sampler, const selector_list *asked)
{
	selector_list *selectors = &sampler->options.sampling.selectors;

	vec_each(selector, asked)
		vec_push(selectors, *selector);
	if (selectors->count)
		return NULL;
	TRY(selectors_parse(selectors, "cycles"));
	if (can_sample(sampler))
		return NULL;
	selectors->count = 0;
	return selectors_parse(selectors, "cpu-clock");
}

static struct error *open_output(struct sampler *sampler, const cpu_list *cpus)
{
	cleanup(events_free) event_list events = { 0 };

	events_add_output(&events, cpus);
	TRY(rings_open(sampler->rings, &events, &sampler->setup));
	tracer_fit_ring(sampler->tracer, sampler->setup.cpu_ring_bytes);
	vec_each(cpu, cpus) {
		int fd = rings_output(sampler->rings, *cpu);

		if (fd >= 0)
			TRY(tracer_set_output(sampler->tracer, *cpu, fd));
	}
	return NULL;
}

static bool can_shrink(const struct sampler *sampler, const struct error *error, size_t bytes)
{
	return error && error->code == ENOBUFS && !sampler->options.buffer_bytes &&
	       bytes > SMALLEST_RING_BYTES;
}

struct error *sampler_init(struct sampler *sampler, const struct sampler_options *options,
			   struct tracer *tracer)
{
	*sampler = (struct sampler){ .options = *options, .tracer = tracer };
	sampler->options.sampling.selectors = (selector_list){ 0 };
	TRY(topology_read(&sampler->topology));
	TRY(choose_selectors(sampler, &options->sampling.selectors));

	const cpu_list *cpus = &sampler->topology.online;
	/* With rings of their own for the samples, the CPUs' rings need less. */
	size_t most = options->layout == LAYOUT_PER_THREAD ? CPU_RING_BYTES / 4 : CPU_RING_BYTES;

	sampler->setup = (struct ring_setup){
		.cpu_ring_bytes =
			options->buffer_bytes
				?: ring_bytes(most, MIB, ALL_CPU_RINGS_BYTES, cpus->count),
		.thread_ring_bytes = options->buffer_bytes ?: THREAD_RING_BYTES,
		.filter = tracer_sample_filter(tracer),
		.filter_copies_stacks = tracer_copies_samples(tracer),
	};
	sampler->backlog_bytes = MAX(BACKLOG_BYTES, cpus->count * MIB);
	TRY(rings_new(sampler->backlog_bytes, &sampler->rings));
	for (;;) {
		struct error *error = open_output(sampler, cpus);

		if (!can_shrink(sampler, error, sampler->setup.cpu_ring_bytes))
			return error;
		error_free(error);
		sampler->setup.cpu_ring_bytes /= 2;
		vec_each(cpu, cpus)
			rings_close(sampler->rings, (struct ring_key){ *cpu, EVENT_ANY });
	}
}

void sampler_free(struct sampler *sampler)
{
	rings_free(sampler->rings);
	topology_free(&sampler->topology);
	vec_free(&sampler->options.sampling.selectors);
	sampler->rings = NULL;
}

static struct error *open_sampling(struct sampler *sampler, const pid_list *tids)
{
	cleanup(events_free) event_list events = { 0 };

	events_add_sampling(&events, &sampler->options.sampling, sampler->options.layout,
			    &sampler->topology, tids);
	return rings_open(sampler->rings, &events, &sampler->setup);
}

static struct error *too_few_descriptors(size_t threads)
{
	struct error *error =
		error_new("too few descriptors for the events of %zu threads", threads);

	return error_hint(error, "Use --sampler cpu, or raise the limit (ulimit -Hn).");
}

static struct error *add_per_thread(struct sampler *sampler, const pid_list *tids)
{
	size_t threads = rings_count(sampler->rings) + tids->count;
	size_t *bytes = &sampler->setup.thread_ring_bytes;

	if (threads * sampler->options.sampling.selectors.count > sampler->options.descriptors)
		return too_few_descriptors(threads);
	if (!sampler->options.buffer_bytes)
		*bytes = ring_bytes(*bytes, SMALLEST_RING_BYTES, ALL_THREAD_RINGS_BYTES, threads);
	for (;;) {
		struct error *error = open_sampling(sampler, tids);

		if (!can_shrink(sampler, error, *bytes))
			return error;
		error_free(error);
		*bytes /= 2;
		vec_each(tid, tids)
			rings_close(sampler->rings, (struct ring_key){ EVENT_ANY, *tid });
	}
}

static struct error *add_inherited(struct sampler *sampler, const pid_list *tids)
{
	const struct sampler_options *options = &sampler->options;
	size_t needed =
		tids->count * sampler->topology.online.count * options->sampling.selectors.count;

	if (options->automatic && needed > MIN(options->descriptors, AUTO_MAX_DESCRIPTORS))
		return sampler_move_to_cpus(sampler, "per-thread events need too many descriptors");
	if (needed > options->descriptors)
		return too_few_descriptors(tids->count);

	struct error *error = open_sampling(sampler, tids);

	if (!error || !options->automatic || (error->code != EMFILE && error->code != EACCES))
		return error;

	bool denied = error->code == EACCES;

	error_free(error);
	return sampler_move_to_cpus(sampler, denied ? "the kernel denies per-thread events"
						    : "descriptors ran out");
}

struct error *sampler_add(struct sampler *sampler, const pid_list *tids)
{
	if (sampler->options.layout == LAYOUT_PER_THREAD)
		return add_per_thread(sampler, tids);
	if (sampler->options.layout == LAYOUT_THREAD)
		return add_inherited(sampler, tids);
	return open_sampling(sampler, tids);
}

void sampler_clear(struct sampler *sampler)
{
	rings_close_sampling(sampler->rings);
	sampler->setup.generation++;
}

void sampler_slow_down(struct sampler *sampler, uint32_t halvings)
{
	sampler_clear(sampler);
	sampler->options.sampling.halvings = sampler->setup.halvings = halvings;
}

struct error *sampler_move_to_cpus(struct sampler *sampler, const char *reason)
{
	log_debug("moving to --sampler cpu: %s", reason);
	sampler_clear(sampler);
	sampler->options.layout = LAYOUT_CPU;
	return open_sampling(sampler, &(pid_list){ 0 });
}

/* A CPU's events die when it goes offline, and stay dead when it returns. */
struct error *sampler_follow_cpus(struct sampler *sampler, bool *changed)
{
	volatile struct tracer_counters *counters = tracer_counters(sampler->tracer);
	int ringless = (int)counters->ringless_cpu - 1;
	autovec cpu_list online = { 0 }, arrived = { 0 };

	TRY(cpus_read_online(&online));
	vec_each(cpu, &online)
		if (*cpu == ringless || !cpus_contain(&sampler->topology.online, *cpu))
			vec_push(&arrived, *cpu);
	*changed = arrived.count;
	if (!arrived.count && online.count == sampler->topology.online.count)
		return NULL;

	TRY(topology_read(&sampler->topology));
	vec_each(cpu, &arrived)
		rings_close(sampler->rings, (struct ring_key){ *cpu, EVENT_ANY });
	TRY(open_output(sampler, &arrived));
	counters->ringless_cpu = 0;
	return NULL;
}
