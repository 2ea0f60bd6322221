#include "capture/event.h"

#include <time.h>

#include "capture/sample_regs.h"

/* Events share a ring only on one clock, and a ring's records are told apart by their ids. */
static struct perf_event_attr common_attr(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.disabled = 1,
		.watermark = 1,
	};
}

/*
 * At sched_switch the incoming thread's own events are not active yet, so this one is system-wide.
 * Its thread map is the single entry -1, whatever is profiled: one descriptor for each CPU.
 */
void events_add_output(event_list *events, const cpu_list *cpus)
{
	struct event event = {
		.selector = EVENT_OUTPUT,
		.name = "bpf-output",
		.attr = common_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT),
	};

	event.attr.sample_type |= PERF_SAMPLE_RAW;
	event.attr.sample_period = 1;
	/* mmap2 alone gives no records. */
	event.attr.mmap = event.attr.mmap2 = 1;
	event.attr.comm = event.attr.comm_exec = event.attr.task = 1;
	vec_each(cpu, cpus)
		vec_push(&event.cpus, *cpu);
	vec_push(&event.threads, EVENT_ANY);
	vec_push(events, event);
}

static struct perf_event_attr sampling_attr(const struct sampling *sampling,
					    const struct selector *selector, enum layout layout)
{
	struct perf_event_attr attr = common_attr(selector->type, selector->config);

	attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			    PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = SAMPLE_REGS_MASK;
	attr.sample_stack_user = sampling->stack_bytes;
	attr.exclude_callchain_user = 1;
	attr.exclude_kernel = selector->user_only;
	attr.exclude_user = selector->kernel_only;

	/*
	 * With PERF_SAMPLE_PERIOD, a software event with a fixed period samples every occurrence.
	 */
	if (selector->period) {
		attr.sample_period = selector->period;
	} else if (selector_is_clock(selector)) {
		attr.sample_period = NS_PER_S / sampling->frequency;
	} else if (selector->type == PERF_TYPE_TRACEPOINT) {
		attr.sample_period = 1;
	} else {
		attr.freq = 1;
		attr.sample_freq = sampling->frequency;
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	}
	if (attr.freq)
		attr.sample_freq = MAX(attr.sample_freq >> sampling->halvings, 1);
	else if (attr.sample_period <= (uint64_t)INT64_MAX >> sampling->halvings)
		attr.sample_period <<= sampling->halvings;
	attr.inherit = layout == LAYOUT_THREAD;
	attr.inherit_thread = attr.inherit && !sampling->follow_children;
	attr.enable_on_exec = layout != LAYOUT_CPU && sampling->from_exec;
	/* Not every PMU can leave out the idle task. The BPF filter drops its samples anyway. */
	attr.exclude_idle = layout == LAYOUT_CPU && selector_is_clock(selector);
	return attr;
}

static void add_with_maps(event_list *events, struct event event, enum layout layout,
			  const cpu_list *online, const struct core_type *type,
			  const pid_list *threads)
{
	if (type)
		event.attr.config |= (uint64_t)type->pmu << PERF_PMU_TYPE_SHIFT;
	if (layout == LAYOUT_PER_THREAD) {
		vec_push(&event.cpus, EVENT_ANY);
	} else {
		vec_each(cpu, online)
			if (!type || cpus_contain(&type->cpus, *cpu))
				vec_push(&event.cpus, *cpu);
	}
	if (layout == LAYOUT_CPU) {
		vec_push(&event.threads, EVENT_ANY);
	} else {
		vec_each(thread, threads)
			vec_push(&event.threads, *thread);
	}
	vec_push(events, event);
}

void events_add_sampling(event_list *events, const struct sampling *sampling, enum layout layout,
			 const struct topology *topology, const pid_list *threads)
{
	vec_each(selector, &sampling->selectors) {
		struct event event = {
			.selector = (int)(selector - sampling->selectors.items),
			.name = selector->name,
			.attr = sampling_attr(sampling, selector, layout),
		};

		if (!selector_is_hardware(selector) || !topology->core_types.count) {
			add_with_maps(events, event, layout, &topology->online, NULL, threads);
			continue;
		}
		vec_each(type, &topology->core_types)
			add_with_maps(events, event, layout, &topology->online, type, threads);
	}
}

void events_free(event_list *events)
{
	vec_each(event, events) {
		vec_free(&event->cpus);
		vec_free(&event->threads);
	}
	vec_free(events);
}

const char *layout_name(enum layout layout)
{
	return layout == LAYOUT_THREAD ? "thread" : layout == LAYOUT_CPU ? "cpu" : "per-thread";
}
