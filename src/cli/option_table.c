#include "cli/option_table.h"

#include "base/alloc.h"
#include "export/text/screen.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
const struct option_info option_table[OPTION_COUNT] = {
	[OPTION_PID] = { 'p', "pid", "PID[,...]", FOR_RECORD,
		"These processes", "What to profile" },
	[OPTION_TID] = { 't', "tid", "TID[,...]", FOR_RECORD,
		"These threads" },
	[OPTION_CGROUP] = { 'G', "cgroup", "CGROUP", FOR_RECORD,
		"Everything in this cgroup (v2) and below it" },
	[OPTION_ALL] = { 'a', "all", NULL, FOR_RECORD,
		"Every process and kernel thread" },
	[OPTION_TREE] = { 0, "tree", NULL, FOR_RECORD,
		"With -p, also the descendants that already exist" },
	[OPTION_NO_CHILDREN] = { 0, "no-children", NULL, FOR_RECORD,
		"Do not follow new child processes" },
	[OPTION_USER] = { 0, "user", "USER", FOR_RECORD,
		"Run the command as this user (name or uid)" },
	[OPTION_DURATION] = { 'd', "duration", "DURATION", FOR_RECORD,
		"Stop after this long: 10ms, 1.5s, 2m, 1h" },
	[OPTION_EVERY] = { 0, "every", "DURATION", FOR_RECORD,
		"Write a timestamped set of outputs each period" },

	[OPTION_FREQUENCY] = { 'F', "frequency", "HZ", FOR_RECORD,
		"On-CPU samples a second (199)", "How to record" },
	[OPTION_EVENT] = { 'e', "event", "EVENT[,...]", FOR_RECORD,
		"Events by perf's names, with /period=N/. The first stands for running time" },
	[OPTION_THRESHOLD] = { 0, "threshold", "DURATION", FOR_RECORD,
		"Keep every wait this long, and sample shorter ones (adapts from 1ms; 0 keeps all)" },
	[OPTION_SAMPLER] = { 0, "sampler", "KIND", FOR_RECORD,
		"On-CPU events: auto, thread or cpu (auto)" },
	[OPTION_PER_THREAD] = { 0, "per-thread", NULL, FOR_RECORD,
		"One on-CPU event and one ring for each thread" },
	[OPTION_STACK_SIZE] = { 0, "stack-size", "SIZE", FOR_RECORD,
		"Most user stack copied, up to 60K (32K)" },
	[OPTION_BUFFER_SIZE] = { 0, "buffer-size", "SIZE", FOR_RECORD,
		"Size of each ring (up to 8M, to fit the machine)" },
	[OPTION_RESUME_HOOK] = { 0, "resume-hook", "KIND", FOR_RECORD,
		"Where stacks are taken: auto, tracepoint, kprobe or none (auto)" },

	[OPTION_OUTPUT] = { 'o', "output", "FILE", FOR_VIEWS,
		"Repeatable; the ending picks the format: .html .svg .folded .json .txt .data .pb.gz "
		".speedscope.json .trace.json "
		"(offcpu.html and offcpu.data)", "What to show" },
	[OPTION_FORMAT] = { 0, "format", "NAME", FOR_VIEWS,
		"The format of -o - (stdout)" },
	[OPTION_STATE] = { 0, "state", "LIST", FOR_VIEWS,
		"Of running, runnable, sleeping, uninterruptible, stopped; off is all but running" },
	[OPTION_THREAD] = { 0, "thread", "GLOB", FOR_VIEWS,
		"Threads with this name or tid; repeatable" },
	[OPTION_MIN_WAIT] = { 0, "min-wait", "DURATION", FOR_VIEWS,
		"Leave out waits shorter than this" },
	[OPTION_MAX_WAIT] = { 0, "max-wait", "DURATION", FOR_VIEWS,
		"Leave out waits longer than this" },
	[OPTION_FROM] = { 0, "from", "TIME", FOR_VIEWS,
		"Start this long into the recording" },
	[OPTION_TO] = { 0, "to", "TIME", FOR_VIEWS,
		"End this long into the recording" },
	[OPTION_WAKERS] = { 0, "wakers", NULL, FOR_VIEWS,
		"After each wait, show the stack that ended it" },
	[OPTION_HIDE_IDLE] = { 0, "hide-idle", NULL, FOR_VIEWS,
		"Leave out threads that are waiting for work" },
	[OPTION_LINES] = { 0, "lines", NULL, FOR_VIEWS,
		"Add file and line to each frame" },
	[OPTION_LABEL] = { 0, "label", "KEY=VALUE", FOR_RECORD | FOR_REPORT,
		"Tag pprof files and recordings; repeatable" },
	[OPTION_WEIGHT] = { 0, "weight", "WHAT", FOR_VIEWS,
		"A stack's number: time, waits or an event (time)" },
	[OPTION_NORMALISE] = { 0, "normalise", NULL, FOR_DIFF,
		"In a diff, scale BEFORE to the length of AFTER" },
	[OPTION_NORMALIZE] = { 0, "normalize", NULL, FOR_DIFF,
		"The same" },

	[OPTION_VERBOSE] = { 'v', "verbose", NULL, FOR_ALL,
		"Show details, such as the BPF verifier's messages", "Other" },
	[OPTION_HELP] = { 'h', "help", NULL, FOR_ALL,
		"Show this help" },
	[OPTION_VERSION] = { 'V', "version", NULL, FOR_ALL,
		"Show the version" },
};
/* clang-format on */

static const char usage[] =
	"Shows where a program's wall-clock time goes: running, waiting for a CPU, or\n"
	"blocked, on which stack, and because of whom.\n"
	"\n"
	"Usage: offcpu [OPTIONS] -- COMMAND [ARG...]\n"
	"       offcpu [OPTIONS] -p PID[,...] | -t TID[,...] | -G CGROUP | -a\n"
	"       offcpu report [OPTIONS] FILE...\n"
	"       offcpu diff [OPTIONS] BEFORE AFTER\n"
	"       offcpu check\n";

static const char examples[] =
	"\nExamples:\n"
	"  sudo offcpu -p \"$(pidof redis-server)\" -d 10s\n"
	"  sudo offcpu -o build.svg -- make -j8\n"
	"  sudo offcpu -p 1234 --state off -o - --format folded\n"
	"  sudo offcpu -G system.slice --every 10s -o host.pb.gz --label env=prod\n"
	"  offcpu report offcpu.data --min-wait 10ms --from 2s --to 3s\n"
	"  offcpu diff before.data after.data --normalise\n";

void option_table_write_help(FILE *out)
{
	fputs(usage, out);
	for (const struct option_info *info = option_table; info < option_table + OPTION_COUNT;
	     info++) {
		char letter[] = { '-', info->letter, ',', 0 };
		autofree char *name = xasprintf("--%s %s", info->name, info->argument ?: "");
		autofree char *prefix = xasprintf("  %-4s%-22s", info->letter ? letter : "", name);

		if (info->heading)
			fprintf(out, "\n%s:\n", info->heading);
		screen_paragraph(out, prefix, info->help);
	}
	fputs(examples, out);
}
