#include "capture/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/kernel_bugs.h"
#include "capture/kernel_types.h"
#include "capture/loader.h"
#include "capture/perf.h"
#include "target/proc.h"
#include "tracer.skel.h"

/* Headers before 5.8 lack these. */
#define CAPABILITY_PERFMON 38
#define CAPABILITY_BPF 39

/* Live threads. The second is for kernels on which the table takes all its memory at the start. */
#define MAX_THREADS (1U << 17)
#define MAX_PREALLOCATED_THREADS (1U << 15)

#define CPU_KEEP_INTERVAL_NS (1500 * NS_PER_US)
#define MACHINE_KEEP_INTERVAL_NS (50 * NS_PER_US)
/* Deep stacks: about 60 MiB a second for each CPU, and 240 MiB for the one thread that reads. */
#define CPU_DEEP_NS_PER_BYTE 16
#define MACHINE_DEEP_NS_PER_BYTE 4

/* These take the verifier about as long as all the others. */
static const char *const second_share[] = { "scan_tasks", "on_switch", "on_waking", NULL };

struct tracer {
	struct tracer_bpf *bpf;
	struct loader loader;
	enum resume_hook resume_hook;
	int possible_cpus;
	bool whole_stacks;
};

printf_like(2, 0) static int print_libbpf(enum libbpf_print_level level, const char *format,
					  va_list args)
{
	return log_is_verbose() && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

static struct error *check_privileges(void)
{
	if (proc_has_capability(CAP_SYS_ADMIN) ||
	    (proc_has_capability(CAPABILITY_BPF) && proc_has_capability(CAPABILITY_PERFMON)))
		return NULL;
	return perf_privilege_hint(error_new("no permission to use BPF and perf events"));
}

static struct error *explain(int code, const char *step)
{
	struct error *error = error_errno(code, "cannot %s the BPF programs", step);

	if (code == EPERM)
		return perf_privilege_hint(error);
	if (code == EMFILE)
		return error_hint(error, "Raise the limit on descriptors (ulimit -n).");
	return error_hint(error,
			  "offcpu needs Linux 5.15 or later, without lockdown=confidentiality. "
			  "--verbose shows the kernel's reason.");
}

/*
 * With its waker's stacks and the unwinding, a kept wait takes some 30 us, so this holds each CPU
 * to about 2%. One thread unwinds them all, which sets a limit for the machine too.
 */
static uint64_t keep_interval_ns(void)
{
	return MAX(CPU_KEEP_INTERVAL_NS,
		   MACHINE_KEEP_INTERVAL_NS * MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
}

static void configure(struct tracer *tracer, const struct tracer_options *options,
		      const struct target *target, const struct features *features)
{
	struct tracer_bpf *bpf = tracer->bpf;
	struct tracer_config config = {
		.threshold_ns = options->threshold_ns,
		.keep_interval_ns = keep_interval_ns(),
		.deep_ns_per_byte = MAX(CPU_DEEP_NS_PER_BYTE,
					MACHINE_DEEP_NS_PER_BYTE * sysconf(_SC_NPROCESSORS_ONLN)),
		/* A sample can interrupt the holder of the lock that those kernels' copy takes. */
		.copies_samples = !kernel_bug_is_present(BUG_USERCOPY_DEADLOCK),
		.preempt_count_offset = features->preempt_count_offset,
		.current_task_offset = features->current_task_offset,
		.hardirq_mask = features->hardirq_mask,
		.stack_bytes = options->stack_bytes,
		.selection = target->selection,
		.adaptive = options->adaptive,
		.take_descendants = target->take_descendants,
		.follow_children = target->follow_children,
		.no_arguments = target->no_arguments,
		.has_prev_state = features->has_prev_state,
#ifdef OFFCPU_X86
		.has_exchange = true,
#else
		/* BTF does not show it, but both came in 5.18. */
		.has_exchange = features->has_prev_state,
#endif
	};

	if (getrandom(&config.seed, sizeof(config.seed), GRND_NONBLOCK) < 0)
		config.seed = (uint64_t)getpid();
	memcpy(config.cgroup_names, target->cgroup_chain.names, sizeof(config.cgroup_names));
	memcpy(bpf->bss->control.cgroup_ids, target->cgroup_chain.ids,
	       sizeof(target->cgroup_chain.ids));
	bpf->rodata->config = config;

	bpf_program__set_autoload(bpf->progs.on_resume, tracer->resume_hook == RESUME_TRACEPOINT);
	bpf_program__set_autoload(bpf->progs.on_resume_kprobe,
				  tracer->resume_hook == RESUME_KPROBE);
	bpf_program__set_autoload(bpf->progs.on_switch_out, tracer->resume_hook == RESUME_NONE);
	bpf_program__set_autoload(bpf->progs.on_cgroup_move, target->selection == SELECT_CGROUP);
	bpf_program__set_autoload(bpf->progs.on_cgroup_made, target->selection == SELECT_CGROUP);
	bpf_map__set_max_entries(bpf->maps.scratches, tracer->possible_cpus * SCRATCH_PER_CPU);
	bpf_map__set_max_entries(bpf->maps.walks, tracer->possible_cpus * SCRATCH_PER_CPU);
	bpf_map__set_max_entries(bpf->maps.wanted, MAX(target->ids.count, 1));
	bpf_map__set_max_entries(bpf->maps.threads, features->allocates_anywhere
							    ? MAX_THREADS
							    : MAX_PREALLOCATED_THREADS);
	bpf_map__set_map_flags(bpf->maps.threads,
			       features->allocates_anywhere ? BPF_F_NO_PREALLOC : 0);
}

/* The cgroup may have been made anew while the programs loaded. What the hook has set is newer. */
static void refresh_cgroup(struct tracer *tracer, const struct target *target)
{
	struct cgroup_chain now;

	cgroup_read_chain(target->cgroup_directory, &now);
	for (int level = 0; level < CGROUP_LEVELS; level++)
		if (now.ids[level])
			__sync_bool_compare_and_swap(&tracer->bpf->bss->control.cgroup_ids[level],
						     target->cgroup_chain.ids[level],
						     now.ids[level]);
}

/* See kernel_types_open. The programs are opened only for their types. */
static int open_types(const struct features *features)
{
	struct tracer_bpf *bpf = tracer_bpf__open();
	int fd = bpf ? kernel_types_open(features->types, bpf_object__btf(bpf->obj)) : -1;

	tracer_bpf__destroy(bpf);
	return fd;
}

static struct error *load(struct tracer *tracer, const struct tracer_options *options,
			  const struct target *target, const struct features *features, int types)
{
	autofree char *path = types < 0 ? NULL : xasprintf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = path);

	tracer->bpf = tracer_bpf__open_opts(&opening);
	if (!tracer->bpf)
		return explain(errno, "open");
	configure(tracer, options, target, features);

	int failure = loader_load(&tracer->loader, tracer->bpf->skeleton, opening, second_share);

	if (failure)
		return explain(failure, "load");
	vec_each(id, &target->ids)
		if (bpf_map_update_elem(bpf_map__fd(tracer->bpf->maps.wanted), id, "", BPF_ANY))
			return explain(errno, "set up");
	/*
	 * A tracepoint runs its programs in the order of their attachment, and this one is first.
	 */
	tracer->bpf->links.on_switch = bpf_program__attach(tracer->bpf->progs.on_switch);
	if (!tracer->bpf->links.on_switch || tracer_bpf__attach(tracer->bpf))
		return explain(errno, "attach");
	if (target->selection == SELECT_CGROUP)
		refresh_cgroup(tracer, target);
	return NULL;
}

static void unload(struct tracer *tracer)
{
	tracer_bpf__destroy(take(tracer->bpf));
	loader_free(&tracer->loader);
}

static struct error *choose_hook(struct tracer *tracer, enum resume_hook asked,
				 const struct features *features, char **symbol)
{
	bool any = asked == RESUME_AUTO;

	if ((any || asked == RESUME_TRACEPOINT) && features->has_exit_tracepoint)
		tracer->resume_hook = RESUME_TRACEPOINT;
	else if ((any || asked == RESUME_KPROBE) && (*symbol = features_find_resume_symbol()))
		tracer->resume_hook = RESUME_KPROBE;
	else if (any || asked == RESUME_NONE)
		tracer->resume_hook = RESUME_NONE;
	else
		return error_hint(error_new("--resume-hook: this kernel has no such %s",
					    resume_hook_name(asked)),
				  "Leave the option out to use what it has.");
	return NULL;
}

struct error *tracer_open(const struct tracer_options *options, const struct target *target,
			  struct tracer **result)
{
	struct tracer *tracer = *result = xcalloc(1, sizeof(*tracer));
	autofree char *symbol = NULL;
	struct features features;

	tracer->whole_stacks = options->whole_stacks;
	libbpf_set_print(print_libbpf);
	TRY(check_privileges());
	TRY(features_probe(&features));

	autoclose int types = open_types(&features);

	features_free(&features);
	TRY(choose_hook(tracer, options->resume_hook, &features, &symbol));
	tracer->possible_cpus = libbpf_num_possible_cpus();
	if (tracer->possible_cpus <= 0)
		return error_new("cannot read the list of CPUs from /sys/devices/system/cpu");
	TRY(load(tracer, options, target, &features, types));
	if (tracer->resume_hook != RESUME_KPROBE)
		return NULL;

	tracer->bpf->links.on_resume_kprobe =
		bpf_program__attach_kprobe(tracer->bpf->progs.on_resume_kprobe, false, symbol);
	if (tracer->bpf->links.on_resume_kprobe)
		return NULL;
	if (options->resume_hook == RESUME_KPROBE)
		return explain(errno, "attach a kprobe for");
	log_debug("cannot attach a kprobe to %s: %s", symbol, strerror(errno));
	unload(tracer);
	tracer->resume_hook = RESUME_NONE;
	return load(tracer, options, target, &features, types);
}

void tracer_free(struct tracer *tracer)
{
	if (tracer)
		unload(tracer);
	free(tracer);
}

enum resume_hook tracer_resume_hook(const struct tracer *tracer)
{
	return tracer->resume_hook;
}

volatile struct tracer_control *tracer_control(struct tracer *tracer)
{
	return &tracer->bpf->bss->control;
}

volatile struct tracer_counters *tracer_counters(struct tracer *tracer)
{
	return &tracer->bpf->bss->counters;
}

int tracer_sample_filter(const struct tracer *tracer)
{
	return bpf_program__fd(tracer->bpf->progs.filter_sample);
}

bool tracer_copies_samples(const struct tracer *tracer)
{
	return tracer->bpf->rodata->config.copies_samples;
}

void tracer_fit_ring(struct tracer *tracer, size_t ring_bytes)
{
	if (tracer->whole_stacks)
		tracer_control(tracer)->deep_stack_bytes =
			(uint32_t)MIN(ring_bytes / 4, DEEP_STACK_MAX_BYTES);
}

int tracer_open_descriptions(const struct tracer *tracer)
{
	return fcntl(bpf_map__fd(tracer->bpf->maps.descriptions), F_DUPFD_CLOEXEC, 0);
}

bool tracer_describe(int descriptions, uint32_t program,
		     const struct managed_description *description)
{
	int failure = bpf_map_update_elem(descriptions, &program, description, BPF_ANY) ? errno : 0;

	if (failure)
		log_debug("cannot describe a runtime to the BPF programs: %s", strerror(failure));
	return failure != E2BIG;
}

void tracer_keep_descriptions(int descriptions, const struct intern *programs)
{
	uint32_t next;
	bool more = !bpf_map_get_next_key(descriptions, NULL, &next);

	while (more) {
		uint32_t program = next;

		more = !bpf_map_get_next_key(descriptions, &program, &next);
		if (intern_find(programs, &program, sizeof(program)) == INTERN_NONE)
			bpf_map_delete_elem(descriptions, &program);
	}
}

int tracer_open_names(const struct tracer *tracer)
{
	return fcntl(bpf_program__fd(tracer->bpf->progs.name_address), F_DUPFD_CLOEXEC, 0);
}

bool tracer_name_address(int names, struct address_query *query)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = query, .ctx_size_in = sizeof(*query));

	return !bpf_prog_test_run_opts(names, &run);
}

struct error *tracer_set_output(struct tracer *tracer, int cpu, int fd)
{
	if (bpf_map_update_elem(bpf_map__fd(tracer->bpf->maps.output), &cpu, &fd, BPF_ANY))
		return error_errno(errno, "cannot give the BPF programs the ring of CPU %d", cpu);
	return NULL;
}

struct error *tracer_scan(struct tracer *tracer, struct buffer *reports)
{
	autoclose int fd = bpf_iter_create(bpf_link__fd(tracer->bpf->links.scan_tasks));
	ssize_t got = 1;

	reports->count = 0;
	/* EAGAIN comes after a million tasks with nothing to report. */
	while (fd >= 0 && (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))) {
		vec_reserve(reports, reports->count + 64 * KIB);
		got = read(fd, reports->items + reports->count, reports->capacity - reports->count);
		reports->count += (size_t)MAX(got, 0);
	}
	return got ? error_errno(errno, "cannot list the tasks") : NULL;
}

bool tracer_path(const struct tracer *tracer, uint64_t key, struct stored_path *path)
{
	return !bpf_map_lookup_elem(bpf_map__fd(tracer->bpf->maps.paths), &key, path);
}

bool tracer_pop_spilled(struct tracer *tracer, struct exit_record *record)
{
	return !bpf_map_lookup_and_delete_elem(bpf_map__fd(tracer->bpf->maps.spill), NULL, record);
}

struct switch_counts tracer_switches(const struct tracer *tracer)
{
	autofree struct cpu_state *cpus = xcalloc(tracer->possible_cpus, sizeof(*cpus));
	struct switch_counts counts = { 0 };
	uint32_t zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(tracer->bpf->maps.cpus), &zero, cpus);
	for (int cpu = 0; cpu < tracer->possible_cpus; cpu++) {
		counts.machine += cpus[cpu].switches;
		counts.targets += cpus[cpu].target_switches;
	}
	return counts;
}

uint64_t tracer_skipped_runs(const struct tracer *tracer)
{
	const struct bpf_object_skeleton *skeleton = tracer->bpf->skeleton;
	uint64_t skipped = tracer->bpf->bss->counters.missed_switches;

	for (int i = 0; i < skeleton->prog_cnt; i++) {
		const struct bpf_program *program = *skeleton->progs[i].prog;
		struct bpf_prog_info info = { 0 };
		uint32_t bytes = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &bytes))
			skipped += info.recursion_misses;
	}
	return skipped;
}
