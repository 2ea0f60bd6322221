#include "export/advice.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/labels.h"

/* Nearly every stack of a stripped libc has an unnamed frame or two, which hide nothing. */
#define NOTABLE_SHARE 0.15

struct remedy {
	const char *file_prefix;
	const char *text;
};

static const struct remedy runtime_flags[] = {
	{ "libjvm.so",
	  "Run Java with -XX:+PreserveFramePointer, and call `jcmd PID Compiler.perfmap` "
	  "before recording ends." },
	{ "node", "Run Node with --perf-basic-prof --interpreted-frames-native-stack." },
	{ "libnode", "Run Node with --perf-basic-prof --interpreted-frames-native-stack." },
	{ "libcoreclr", "Run .NET with DOTNET_PerfMapEnabled=1." },
	{ "beam", "Run Erlang with +JPperf true." },
	{ "libruby", "Run Ruby with --yjit-perf." },
	{ "python", "Run Python with -X perf." },
};

static const struct remedy debug_packages[] = {
	{ "libc.so", "libc6-dbg" },	      { "ld-linux", "libc6-dbg" },
	{ "libstdc++", "libstdc++6-dbgsym" }, { "postgres", "postgresql-VERSION-dbgsym" },
	{ "redis-", "redis-tools-dbgsym" },   { "python3", "python3-dbg" },
};

static const char *find_remedy(const struct remedy *remedies, size_t count, const char *file)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts(file, remedies[i].file_prefix))
			return remedies[i].text;
	return NULL;
}

/* Divides each stack's time between its user frames, and gives each file that of its unnamed ones.
 */
static const struct frame *most_unnamed(const struct report *report, double *unnamed_ns)
{
	const struct recording *recording = report->recording;
	autofree double *file_ns = xcalloc(recording->files.count, sizeof(*file_ns));
	const struct frame *worst = NULL;

	*unnamed_ns = 0;
	for (uint32_t leaf = 1; leaf < recording->stacks.count; leaf++) {
		double ns = report->tally.stack_ns[leaf];
		size_t frames = 0;

		for (uint32_t at = leaf; ns > 0 && at; at = recording_caller(recording, at))
			frames += frame_is_user(recording_leaf(recording, at));
		for (uint32_t at = leaf; frames && at; at = recording_caller(recording, at)) {
			const struct frame *frame = recording_leaf(recording, at);

			if (frame->name_count)
				continue;
			*unnamed_ns += ns / (double)frames;
			file_ns[frame->file] += ns / (double)frames;
			if (!worst || file_ns[frame->file] > file_ns[worst->file])
				worst = frame;
		}
	}
	return worst;
}

static const char *flag_for_runtime(const struct recording *recording)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_flags); i++)
		for (uint32_t file = 0; file < recording->files.count; file++)
			if (find_remedy(
				    &runtime_flags[i], 1,
				    frame_file_name(recording, &(struct frame){ .file = file })))
				return runtime_flags[i].text;
	return "Have the runtime write a perf map or a jitdump file.";
}

char *advice_on_names(const struct report *report)
{
	double unnamed_ns;
	const struct frame *worst = most_unnamed(report, &unnamed_ns);
	struct units_text share = units_share(unnamed_ns, report->tally.total_ns);

	if (!worst || unnamed_ns < NOTABLE_SHARE * report->tally.total_ns)
		return NULL;
	if (worst->kind == FRAME_JIT)
		return xasprintf("%s of frames have no name, most in generated code. %s",
				 share.text, flag_for_runtime(report->recording));

	const char *file = frame_file_name(report->recording, worst);
	const char *package = find_remedy(debug_packages, ARRAY_SIZE(debug_packages), file);

	return xasprintf("%s of frames have no name, most in %s. Install its debug package (%s), "
			 "or set DEBUGINFOD_URLS.",
			 share.text, file, package ?: "-dbgsym or -debuginfo");
}
