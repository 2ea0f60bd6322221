#include "capture/kernel_bugs.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/io.h"

#define V(major, minor, patch) ((major) << 24 | (minor) << 16 | (patch))
#define SERIES(version) ((version) >> 16)
#define MAX_FIXES 5

struct known_bug {
	const char *name;
	/* What can happen, or NULL where offcpu stays clear of it. */
	const char *harm;
	uint32_t since;
	/* The first fixed release of each series, ascending. Every later series has the fix. */
	uint32_t fixes[MAX_FIXES];
	const char *only_on;
	bool only_with_clock_event;
};

/* clang-format off */
static const struct known_bug known_bugs[BUG_COUNT] = {
	/* Avoided: bpf/threads.h uses no task storage. */
	[BUG_TASK_STORAGE_FREE] = { "commit 30a140c9d479",
		.since = V(7, 0, 0), .fixes = { V(7, 3, 6) } },
	[BUG_USERCOPY_DEADLOCK] = { "commit d319f344561d",
		"copying a stack can deadlock a CPU, with CONFIG_HARDENED_USERCOPY",
		.since = V(5, 19, 0), .fixes = { V(6, 1, 36), V(6, 3, 10) } },
	[BUG_SAMPLE_DURING_EXIT] = { "CVE-2025-38424",
		"sampling a thread as it exits can crash the machine",
		.fixes = { V(5, 15, 186), V(6, 1, 142), V(6, 6, 95), V(6, 12, 35), V(6, 15, 4) },
		.only_on = "aarch64" },
	[BUG_CLOCK_TIMER_FREE] = { "CVE-2026-23014",
		"the timer of cpu-clock can be freed while it is active",
		.since = V(6, 18, 0), .fixes = { V(6, 18, 6) }, .only_with_clock_event = true },
	/* Avoided: rings.c puts no BPF filter on such events. */
	[BUG_FILTER_FREE] = { "CVE-2026-23271",
		.fixes = { V(6, 1, 167), V(6, 6, 130), V(6, 12, 77), V(6, 18, 17), V(6, 19, 7) } },
	/* Avoided: the lock in rings.c does not pass on priority. */
	[BUG_THROTTLED_CLASS_CHANGE] = { "commit c282051fc2ca",
		.since = V(6, 18, 0), .fixes = { V(7, 3, 5) } },
	/* Avoided: one thread opens and closes all rings. */
	[BUG_SET_OUTPUT_RACE] = { "CVE-2022-49607",
		.fixes = { V(5, 15, 58), V(5, 18, 15) } },
};
/* clang-format on */

static uint32_t parse_version(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++, text = end + 1) {
		parts[i] = strtoul(text, &end, 10);
		if (*end != '.')
			break;
	}
	return V(MIN(parts[0], 0xff), MIN(parts[1], 0xff), MIN(parts[2], 0xffff));
}

/* The latest version of the release's own series that either text names. */
static uint32_t upstream_version(const struct kernel_identity *kernel)
{
	uint32_t found = parse_version(kernel->release);

	for (const char *word = kernel->version; word; word = strchr(word + 1, ' ')) {
		uint32_t named = parse_version(word);

		if (SERIES(named) == SERIES(found))
			found = MAX(found, named);
	}
	return found;
}

char *kernel_bug_fix(enum kernel_bug bug, const struct kernel_identity *kernel)
{
	const struct known_bug *known = &known_bugs[bug];
	uint32_t version = upstream_version(kernel);

	if (version < known->since ||
	    (known->only_on && strcmp(known->only_on, kernel->machine) != 0))
		return NULL;
	for (const uint32_t *fix = known->fixes; fix < known->fixes + MAX_FIXES; fix++) {
		if (version < *fix)
			return xasprintf("%u.%u.%u", *fix >> 24, SERIES(*fix) & 0xff,
					 *fix & 0xffff);
		if (SERIES(version) == SERIES(*fix))
			break;
	}
	return NULL;
}

/* Ubuntu keeps the upstream version in a file of its own. */
static char *fix_for_running_kernel(enum kernel_bug bug)
{
	autofree char *signature = io_read_kernel_text("/proc/version_signature");
	struct utsname system;

	uname(&system);
	return kernel_bug_fix(bug, &(struct kernel_identity){ system.release,
							      signature ?: system.version,
							      system.machine });
}

bool kernel_bug_is_present(enum kernel_bug bug)
{
	autofree char *fix = fix_for_running_kernel(bug);

	return fix != NULL;
}

char *kernel_bug_warning(enum kernel_bug bug, bool uses_clock_event)
{
	const struct known_bug *known = &known_bugs[bug];
	autofree char *fix = fix_for_running_kernel(bug);

	if (!fix || !known->harm || (known->only_with_clock_event && !uses_clock_event))
		return NULL;
	return xasprintf("on this kernel %s (%s). Linux %s has the fix, which your distribution "
			 "may have backported.",
			 known->harm, known->name, fix);
}
