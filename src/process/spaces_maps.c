/* Keeps each process's mappings current, from the kernel's records and from /proc. */
#include "process/moved_text.h"
#include "process/spaces.h"
#include "process/spaces_state.h"

/* A junk address looks like a missed mapping, so each failed search doubles the pause. */
#define MIN_SEARCH_PAUSE_NS (10 * NS_PER_MS)
#define MAX_SEARCH_PAUSE_NS (5 * NS_PER_S)
/*
 * Records are lost when offcpu is behind, which is the worst time to read every process's maps.
 * So reloading pauses after each process, for nine times as long as it took and at least this long.
 */
#define MIN_RELOAD_PAUSE_NS (10 * NS_PER_MS)
#define RELOAD_PAUSE_FACTOR 9
#define MAX_RELOAD_PAUSE_NS NS_PER_S
#define OPEN_ATTEMPTS 16
/* Text is copied after its new place is mapped. The pauses between looks double from 1 ms. */
#define MAX_COMPARISONS 14

/* Hands the runtimes a file in which one of them describes its code. */
static void add_published(struct spaces *spaces, struct process *process,
			  const struct mapping_info *info)
{
	struct runtimes *runtimes = spaces_runtimes_of(spaces, process, 0);
	int fd = -1;

	/* A file that grows between the two calls is taken for a changed one. */
	for (int attempt = 0; fd < 0 && attempt < OPEN_ATTEMPTS; attempt++) {
		struct mapped_file *file =
			mapped_file_open(&spaces->modules.pool, &process->view, info);

		fd = file ? mapped_file_borrow(file) : -1;
		mapped_file_release(file);
	}
	if (host_keep_published(&process->host, fd))
		runtimes_use_file(runtimes, info->path, process->host.published);
}

static bool is_claimed(struct module *module)
{
	if (!module || !module->source)
		return false;
	if (!module->was_offered)
		module->claimant =
			runtimes_claim_file(module->info.path, &module->file, &module->image);
	module->was_offered = true;
	return module->claimant;
}

static void place_mapping(struct spaces *spaces, struct process *process,
			  const struct mapping *mapping)
{
	mappings_add(&process->mappings, mapping);
	if (is_claimed(mapping->module)) {
		process->next_detect_ns = 0;
		spaces_runtimes_of(spaces, process, 0);
	}
}

/* `maps` is NULL unless the caller has just read them. */
static void restore_moved_text(struct spaces *spaces, struct process *process,
			       const struct mapping *copy, const struct proc_maps *maps)
{
	cleanup(proc_maps_free) struct proc_maps fresh = { 0 };
	struct mapping text;

	if (!maps)
		proc_maps_read(&fresh, process->pid);
	if (moved_text_find(&text, copy, maps ?: &fresh, &spaces->modules, &process->view))
		place_mapping(spaces, process, &text);
}

static void add_mapping(struct spaces *spaces, struct process *process,
			const struct mapping_info *info, const struct proc_maps *maps)
{
	struct mapping mapping = module_set_resolve(&spaces->modules, &process->view, info);
	const struct mapping *old = mappings_find_in(&process->mappings, info->start, info->end);
	/* Memory, or a file that is not ELF: a runtime may have names for either. */
	bool is_foreign = !mapping.module || (info->inode && !mapping.file);

	if (is_foreign && mapping.module && runtimes_want_file(info->path))
		add_published(spaces, process, info);
	else if (is_foreign)
		spaces_runtimes_of(spaces, process, 0);
	if (is_foreign && old)
		mapping.comparisons_left =
			old->file ? MAX_COMPARISONS : MAX(old->comparisons_left, 1) - 1;
	place_mapping(spaces, process, &mapping);
	if (mapping.comparisons_left || (is_foreign && maps))
		restore_moved_text(spaces, process, &mapping, maps);
}

void spaces_compare_again(struct spaces *spaces, struct process *process,
			  const struct mapping *mapping, uint64_t time_ns)
{
	struct mapping copy = *mapping;

	if (time_ns < process->next_comparison_ns)
		return;
	process->next_comparison_ns =
		time_ns + (NS_PER_MS << (MAX_COMPARISONS - copy.comparisons_left--));
	mappings_add(&process->mappings, &copy);
	restore_moved_text(spaces, process, &copy, NULL);
}

/*
 * What /proc no longer lists is kept: records come late, and those still to come can refer to a
 * library that has been unloaded since.
 */
void spaces_load(struct spaces *spaces, pid_t pid)
{
	struct process *process =
		spaces_find_process(spaces, pid) ?: spaces_add_process(spaces, pid);
	cleanup(proc_maps_free) struct proc_maps maps;

	process->distrusted = false;
	proc_maps_read(&maps, pid);
	if (!maps.all.count)
		return;
	process->view.tid = maps.tid;
	file_view_refresh(&spaces->modules.pool.roots, &process->view);
	vec_each(info, &maps.all)
		add_mapping(spaces, process, info, &maps);
}

void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping_info *mapping)
{
	struct process *process = spaces_find_process(spaces, pid);

	if (process)
		add_mapping(spaces, process, mapping, NULL);
}

void spaces_distrust(struct spaces *spaces)
{
	hash_each(process, spaces->processes)
		process->distrusted = true;
}

void spaces_reload_in_turn(struct spaces *spaces, struct process *process)
{
	uint64_t start_ns = monotonic_ns();

	if (start_ns < MAX(spaces->next_reload_ns, process->next_reload_ns))
		return;
	spaces_load(spaces, process->pid);

	uint64_t end_ns = monotonic_ns();
	uint64_t pause_ns = RELOAD_PAUSE_FACTOR * (end_ns - start_ns);

	pause_ns = MIN(MAX(pause_ns, MIN_RELOAD_PAUSE_NS), MAX_RELOAD_PAUSE_NS);
	spaces->next_reload_ns = end_ns + pause_ns;
	/* While losses go on, this leaves time for every other process to have a turn. */
	process->next_reload_ns = end_ns + 2 * pause_ns * HASH_COUNT(spaces->processes);
}

bool spaces_search_for(struct spaces *spaces, struct process *process, uint64_t address,
		       uint64_t time_ns)
{
	cleanup(proc_maps_free) struct proc_maps maps = { 0 };

	if (time_ns < process->next_search_ns)
		return false;
	proc_maps_read(&maps, process->pid);
	vec_each(info, &maps.all) {
		if (address < info->start || address >= info->end ||
		    mappings_find(&process->mappings, address))
			continue;
		process->view.tid = maps.tid;
		add_mapping(spaces, process, info, &maps);
		if (mappings_find(&process->mappings, address))
			return true;
	}
	process->search_pause_ns =
		MIN(MAX(2 * process->search_pause_ns, MIN_SEARCH_PAUSE_NS), MAX_SEARCH_PAUSE_NS);
	process->next_search_ns = time_ns + process->search_pause_ns;
	return false;
}
