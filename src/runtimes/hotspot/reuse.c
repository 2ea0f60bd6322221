#include "runtimes/hotspot/reuse.h"

#include <time.h>

#define MAX_ENTRIES 4096
#define FIRST_WITHOUT_SWEEPER 20
/*
 * The sweeper keeps no count. It takes two passes to free code, which are taken to last this long.
 */
#define SWEEPS_NS (500 * NS_PER_MS)

enum {
	FULL_COUNT,
	FULL_BEGAN,
	CONCURRENT_COUNT,
	CONCURRENT_BEGAN,
	UNLOADED,
	COMPILES,
	STARTED_MS
};

/* Collector 0 is the young generation's. A pause's time is in nanoseconds since the start. */
static const char counter_names[REUSE_COUNTERS][40] = {
	[FULL_COUNT] = "sun.gc.collector.1.invocations",
	[FULL_BEGAN] = "sun.gc.collector.1.lastEntryTime",
	[CONCURRENT_COUNT] = "sun.gc.collector.2.invocations",
	[CONCURRENT_BEGAN] = "sun.gc.collector.2.lastEntryTime",
	[UNLOADED] = "java.cls.unloadedClasses",
	[COMPILES] = "sun.ci.totalCompiles",
	[STARTED_MS] = "sun.rt.createVmBeginTime",
};

/* The format that jstat reads. */
struct counters_header {
	uint8_t unused[24];
	uint32_t first_entry, entry_count;
};

struct counter_entry {
	uint32_t bytes, name, unused[2], value;
};

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Entries are only ever added, so each is read once. */
static void find_counters(struct reuse *reuse, struct vm *vm)
{
	uint64_t start = vm_member(vm, 0, HOTSPOT_COUNTERS);
	struct counters_header header;
	struct counter_entry entry;
	char name[sizeof(*counter_names)];

	if (!vm_read(vm, start, &header, sizeof(header)))
		return;
	for (; reuse->entries_seen < MIN(header.entry_count, MAX_ENTRIES); reuse->entries_seen++) {
		uint64_t at = reuse->next_entry ?: start + header.first_entry;

		if (!vm_read(vm, at, &entry, sizeof(entry)) || !entry.value ||
		    !vm_read(vm, at + entry.name, name, sizeof(name)))
			return;
		for (int i = 0; i < REUSE_COUNTERS; i++)
			if (!strncmp(name, counter_names[i], sizeof(name)))
				reuse->counters[i] = at + entry.value;
		reuse->next_entry = at + entry.bytes;
	}
}

/* The start is given by the wall clock, which may have been set since, so the result is checked. */
static uint64_t last_pause_ns(const struct reuse *reuse, const uint64_t *values, uint64_t now_ns)
{
	uint64_t began_ns = MAX(values[FULL_BEGAN], values[CONCURRENT_BEGAN]);
	uint64_t wall_ns = (values[STARTED_MS] + 1) * NS_PER_MS + began_ns;
	uint64_t ago_ns = clock_ns(CLOCK_REALTIME) - wall_ns;

	if (!began_ns || ago_ns > now_ns - reuse->looked_ns)
		return now_ns;
	return MIN(clock_ns(CLOCK_MONOTONIC) - ago_ns, now_ns);
}

bool reuse_look(struct reuse *reuse, struct vm *vm)
{
	uint64_t before_ns = clock_ns(CLOCK_MONOTONIC), values[REUSE_COUNTERS], collections, now_ns;

	vm_forget(vm);
	find_counters(reuse, vm);
	for (int i = 0; i < REUSE_COUNTERS; i++)
		values[i] = vm_word(vm, reuse->counters[i]);
	if (reuse->counters[FULL_COUNT] || reuse->counters[CONCURRENT_COUNT])
		collections = values[FULL_COUNT] + values[CONCURRENT_COUNT];
	else
		collections = vm_member(vm, vm_member(vm, 0, HOTSPOT_OBJECT_HEAP),
					HOTSPOT_OBJECT_HEAP_COLLECTIONS);
	if (!vm_is_alive(vm))
		return false;
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (collections != reuse->collections)
		reuse->collected_ns = last_pause_ns(reuse, values, now_ns);
	if (reuse->counters[UNLOADED] ? values[UNLOADED] != reuse->unloaded_classes
				      : collections != reuse->collections) {
		reuse->unloads += MAX(collections - reuse->collections, 1);
		reuse->unloaded_ns = reuse->collected_ns;
	}
	reuse->unloaded_classes = values[UNLOADED];
	if (values[COMPILES] != reuse->compiles || !reuse->counters[COMPILES])
		reuse->compiled_ns = now_ns;
	reuse->collections = collections;
	reuse->compiles = values[COMPILES];
	reuse->looked_ns = before_ns;
	return true;
}

uint64_t reuse_code_since_ns(struct reuse *reuse, struct vm *vm)
{
	reuse_look(reuse, vm);
	if (vm->layout.version >= FIRST_WITHOUT_SWEEPER || reuse->looked_ns < SWEEPS_NS)
		return reuse->collected_ns;
	return MAX(reuse->collected_ns, MIN(reuse->compiled_ns, reuse->looked_ns - SWEEPS_NS));
}
