#include "export/advice.h"

#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/labels.h"

/* Nearly every stack of a stripped libc has an unnamed frame or two, which hide nothing. */
#define NOTABLE_SHARE 0.2
/* A runtime has many threads, and most of them never run generated code. */
#define NOTABLE_GENERATED_SHARE 0.02

#define NODE_REMEDY "Node names its regular expressions and WebAssembly with --perf-basic-prof."

struct remedy {
	const char *file_prefix;
	const char *text;
};

#define ON_PYTHON "It comes from a JIT compiler, or Python freed it before it could be read."

static const struct remedy runtime_flags[] = {
	{ "node", NODE_REMEDY },
	{ "libnode", NODE_REMEDY },
	{ "libjvm", "Java's code was freed, or its process gone, before it could be read." },
	{ "libcoreclr", "Run .NET with DOTNET_PerfMapEnabled=1." },
	{ "beam", "Run Erlang with +JPperf true." },
	{ "libruby", "Run Ruby with --yjit-perf." },
	{ "python", ON_PYTHON },
	{ "libpython", ON_PYTHON },
};

#define MUSL_PACKAGE "musl-dbg or musl-dbgsym"

/* The first that matches. musl's library has no version in its name. */
static const struct remedy debug_packages[] = {
	{ "libc.so.", "libc6-dbg" },	      { "libc.so", MUSL_PACKAGE },
	{ "ld-musl", MUSL_PACKAGE },	      { "ld-linux", "libc6-dbg" },
	{ "libstdc++", "libstdc++6-dbgsym" }, { "postgres", "postgresql-VERSION-dbgsym" },
	{ "redis-", "redis-tools-dbgsym" },   { "python3", "python3-dbg" },
};

/* Their own symbols add little to a stack that has the program's functions. */
static const char interpreters[] = "python python3* libpython3* *.cpython-*";

static const char *find_remedy(const struct remedy *remedies, size_t count, const char *file)
{
	for (size_t i = 0; i < count; i++)
		if (text_starts(file, remedies[i].file_prefix))
			return remedies[i].text;
	return NULL;
}

struct unnamed {
	double generated_ns; /* of the stacks that have any unnamed generated code */
	double files_ns;     /* each stack's time, divided between its user frames */
	double *file_ns;
	const struct frame *worst; /* one in the file that has most */
};

static void add_stack(const struct recording *recording, uint32_t leaf, double ns,
		      struct unnamed *unnamed)
{
	bool generated = false, is_managed = false;
	size_t frames = 0;

	for (uint32_t at = leaf; at; at = recording_caller(recording, at)) {
		frames += frame_is_user(recording_leaf(recording, at));
		is_managed |= recording_leaf(recording, at)->kind == FRAME_JIT;
	}
	for (uint32_t at = leaf; frames && at; at = recording_caller(recording, at)) {
		const struct frame *frame = recording_leaf(recording, at);

		generated |= !frame->name_count && frame->kind == FRAME_JIT;
		if (frame->name_count || frame->kind != FRAME_USER ||
		    (is_managed && patterns_match(interpreters, frame_file_name(recording, frame))))
			continue;
		unnamed->files_ns += ns / (double)frames;
		unnamed->file_ns[frame->file] += ns / (double)frames;
		if (!unnamed->worst ||
		    unnamed->file_ns[frame->file] > unnamed->file_ns[unnamed->worst->file])
			unnamed->worst = frame;
	}
	if (generated)
		unnamed->generated_ns += ns;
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

char *advice_on_names(const struct recording *recording, const struct tally *tally)
{
	autofree double *file_ns = xcalloc(recording->files.count, sizeof(*file_ns));
	struct unnamed unnamed = { .file_ns = file_ns };
	double total_ns = tally->total_ns;

	for (uint32_t stack = 1; stack < recording->stacks.count; stack++)
		if (tally->stack_ns[stack] > 0)
			add_stack(recording, stack, tally->stack_ns[stack], &unnamed);
	if (unnamed.generated_ns > NOTABLE_GENERATED_SHARE * total_ns)
		return xasprintf("%s of the time is under unnamed generated code. %s",
				 units_share(unnamed.generated_ns, total_ns).text,
				 flag_for_runtime(recording));
	if (!unnamed.worst || unnamed.files_ns < NOTABLE_SHARE * total_ns)
		return NULL;

	const char *file = frame_file_name(recording, unnamed.worst);
	const char *package = find_remedy(debug_packages, ARRAY_SIZE(debug_packages), file);

	return xasprintf("%s of frames have no name, most in %s. Install its debug package (%s), "
			 "or set DEBUGINFOD_URLS.",
			 units_share(unnamed.files_ns, total_ns).text, file,
			 package ?: "-dbgsym or -debuginfo");
}
