#include "capture/perf.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "target/proc.h"

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct perf_event_attr counting = *attr;

	counting.read_format = FORMAT_LOST;

	long fd = syscall(SYS_perf_event_open, &counting, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EINVAL)
		fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return (int)fd;
}

uint64_t perf_read_lost(int fd)
{
	uint64_t value_and_lost[2];

	if (read(fd, value_and_lost, sizeof(value_and_lost)) != sizeof(value_and_lost))
		return 0;
	return value_and_lost[1];
}

struct error *perf_privilege_hint(struct error *error)
{
	if (!geteuid())
		return error_hint(
			error,
			"Root is not enough here. A container must be privileged, or have "
			"CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE, outside any user namespace.");
	return error_hint(error, "Run it as root with sudo, or give it CAP_BPF and CAP_PERFMON; "
				 "`offcpu check` shows how.");
}

/* Debian's and Ubuntu's kernels have levels above 2, at which CAP_PERFMON counts for nothing. */
static struct error *explain_refusal(struct error *error)
{
	long long level = io_read_kernel_number("/proc/sys/kernel/perf_event_paranoid", 0);

	if (level <= 2 || proc_has_capability(CAP_SYS_ADMIN))
		return perf_privilege_hint(error);
	return error_hint(error,
			  "At kernel.perf_event_paranoid %lld, perf events need CAP_SYS_ADMIN. Run "
			  "`sudo sysctl kernel.perf_event_paranoid=2`, or run offcpu as root.",
			  level);
}

struct error *perf_explain(int code, const struct event *event)
{
	struct error *error = error_errno(code, "cannot open the event %s", event->name);
	long long most = io_read_kernel_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);

	if (code == EACCES || code == EPERM)
		return explain_refusal(error);
	if (code == EMFILE || code == ENFILE)
		return error_hint(error,
				  "There are too few descriptors. Use --sampler cpu, or raise "
				  "the limit (ulimit -Hn).");
	if (code == EINVAL && event->attr.freq && most && event->attr.sample_freq > (uint64_t)most)
		return error_hint(error, "Lower -F: kernel.perf_event_max_sample_rate is %lld.",
				  most);
	if (code == ENOSYS || event->selector == EVENT_OUTPUT)
		return error_hint(error,
				  "The kernel needs CONFIG_PERF_EVENTS and CONFIG_BPF_EVENTS.");
	return error_hint(error,
			  "This machine cannot sample it; many virtual ones have no hardware "
			  "counters. cpu-clock works everywhere.");
}
