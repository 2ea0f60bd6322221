#include "capture/selector.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define HARDWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
	}
#define SOFTWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
	}

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
};

static bool found(struct selector *selector, uint32_t type, uint64_t config)
{
	selector->type = type;
	selector->config = config;
	return true;
}

static bool find_generic(struct selector *selector, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
		if (!strcmp(name, generic_events[i].name))
			return found(selector, generic_events[i].type, generic_events[i].config);
	return false;
}

/* Such as L1-dcache-load-misses. Both tables are in the order of the kernel's numbers. */
static bool find_cache(struct selector *selector, const char *name)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const counts[] = { "-loads",	       "-load-misses", "-stores",
					      "-store-misses", "-prefetches",  "-prefetch-misses" };

	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (size_t count = 0; count < ARRAY_SIZE(counts); count++)
			if (text_starts(name, caches[cache]) &&
			    !strcmp(name + strlen(caches[cache]), counts[count]))
				return found(selector, PERF_TYPE_HW_CACHE,
					     cache | (count / 2) << 8 | (count % 2) << 16);
	return false;
}

static bool find_raw(struct selector *selector, const char *name)
{
	size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	return digits && digits <= 16 && !name[digits + 1] &&
	       found(selector, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
}

static bool find_tracepoint(struct selector *selector, const char *name)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	const char *colon = strchr(name, ':');

	for (size_t i = 0; colon && !strchr(name, '.') && i < ARRAY_SIZE(mounts); i++) {
		autofree char *path = xasprintf("%s/events/%.*s/%s/id", mounts[i],
						(int)(colon - name), name, colon + 1);
		long long id = io_read_kernel_number(path, -1);

		if (id >= 0)
			return found(selector, PERF_TYPE_TRACEPOINT, (uint64_t)id);
	}
	return false;
}

static struct error *parse_period(struct selector *selector, char *term)
{
	if (!text_starts(term, "period=") || !text_ends(term, "/"))
		return error_hint(error_new("-e: cannot understand '/%s'", term),
				  "The one setting is the period, as in page-faults/period=100/.");
	term[strlen(term) - 1] = 0;
	return units_parse_count("-e period", term + strlen("period="), 1, INT64_MAX,
				 &selector->period);
}

static struct error *parse_selector(struct selector *selector, char *text)
{
	char *name = strsep(&text, "/");

	if (text)
		TRY(parse_period(selector, text));
	snprintf(selector->name, sizeof(selector->name), "%s", name);
	selector->user_only = text_ends(name, ":u");
	selector->kernel_only = text_ends(name, ":k");
	if (selector->user_only || selector->kernel_only)
		name[strlen(name) - 2] = 0;
	if (find_generic(selector, name) || find_cache(selector, name) ||
	    find_raw(selector, name) || find_tracepoint(selector, name))
		return NULL;
	return error_hint(error_new("-e: there is no event named '%s'", name),
			  "Use a name such as cycles, cpu-clock, page-faults or LLC-load-misses, a "
			  "raw code such as r003c, or GROUP:NAME for a tracepoint in "
			  "/sys/kernel/tracing.");
}

struct error *selectors_parse(selector_list *selectors, const char *list)
{
	autofree char *copy = xstrdup(list);

	for (char *rest = copy; rest;) {
		struct selector selector = { 0 };

		TRY(parse_selector(&selector, strsep(&rest, ",")));
		vec_each(earlier, selectors)
			if (!strcmp(earlier->name, selector.name))
				return error_new("-e: %s is given twice", selector.name);
		if (selectors->count == SELECTORS_MAX)
			return error_new("-e: more than %d events", SELECTORS_MAX);
		vec_push(selectors, selector);
	}
	return NULL;
}

bool selector_is_clock(const struct selector *selector)
{
	return selector->type == PERF_TYPE_SOFTWARE &&
	       (selector->config == PERF_COUNT_SW_CPU_CLOCK ||
		selector->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool selector_is_hardware(const struct selector *selector)
{
	return selector->type == PERF_TYPE_HARDWARE || selector->type == PERF_TYPE_HW_CACHE;
}
