#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/commands.h"
#include "export/text/screen.h"
#include "symbols/kernel.h"
#include "target/launch.h"
#include "target/proc.h"

/* Headers before 5.9 lack this. */
#define CAPABILITY_CHECKPOINT_RESTORE 40

printf_like(2, 3) static void row(const char *subject, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);

	autofree char *prefix = xasprintf("%-16s", subject);

	screen_paragraph(stdout, prefix, text);
}

static void check_kernel(void)
{
	struct kernel_symbols *symbols = kernel_symbols_load(-1);
	cleanup(features_free) struct features features = { 0 };
	struct error *error = features_probe(&features);
	struct utsname system;

	uname(&system);
	row("Kernel", "Linux %s on %s", system.release, system.machine);
	row("BTF", error ? "no" : "yes");
	row("Kernel names", kernel_symbols_hidden(symbols)
				    ? "no: they need CAP_SYSLOG, and kernel.kptr_restrict below 2"
				    : "yes");
	kernel_symbols_free(symbols);
	error_free(error);
}

static void check_privileges(void)
{
	bool ptrace = proc_has_capability(CAP_SYS_PTRACE);
	bool map_files = proc_has_capability(CAP_SYS_ADMIN) ||
			 proc_has_capability(CAPABILITY_CHECKPOINT_RESTORE);

	row("Other users", ptrace ? "yes" : "no: their stacks need CAP_SYS_PTRACE");
	row("Deleted files", map_files ? "yes" : "no: their names need CAP_CHECKPOINT_RESTORE");
	if (geteuid())
		fputs("Without sudo    sudo setcap cap_bpf,cap_perfmon,cap_sys_ptrace,cap_syslog,\\\n"
		      "cap_ipc_lock,cap_dac_read_search,cap_checkpoint_restore+ep PATH/offcpu\n",
		      stdout);
}

static void show_warning(const char *warning)
{
	row("Warning", "%s", warning);
}

static void describe_capture(const struct capture *capture)
{
	static const char *const hooks[] = {
		[RESUME_TRACEPOINT] = "at resume, by the tracepoint sched_exit_tp",
		[RESUME_KPROBE] = "at resume, by a kprobe on finish_task_switch",
		[RESUME_NONE] = "at every switch-out, which is slow: there is no resume hook",
	};
	const struct selector *first = &capture_sampler(capture)->sampling.selectors.items[0];

	row("Wait stacks", "%s", hooks[capture_resume_hook(capture)]);
	row("On-CPU samples", "%s%s", first->name,
	    selector_is_hardware(first) ? "" : ", as there is no hardware PMU that samples");
	row("Rings", "%s for each CPU", units_size(capture_ring_bytes(capture)).text);
	capture_each_warning(capture, show_warning);
}

/* Starts a real capture, of a child that is held before its exec and then discarded. */
static struct error *check_capture(const struct options *options)
{
	char *command[] = { "true", NULL };
	cleanup(launch_cancel) struct launch launch = { 0 };
	cleanup(target_free) struct target target = { .selection = SELECT_COMMAND };
	struct capture_options settings = options->capture;
	struct capture *capture;

	TRY(proc_check());
	TRY(launch_hold(&launch, command, NULL));
	vec_push(&target.ids, launch.pid);
	settings.sampler.descriptors = SIZE_MAX;

	struct error *error = capture_open(&settings, &target, &capture);

	if (!error)
		describe_capture(capture);
	capture_free(capture);
	return error;
}

struct error *command_check(const struct options *options)
{
	check_kernel();
	check_privileges();
	fflush(stdout);

	struct error *error = check_capture(options);

	row("Recording", error ? "no" : "yes: the BPF programs load and the events open");
	fflush(stdout);
	return error;
}
