#include "process/spaces.h"

#include "process/maps.h"
#include "process/modules.h"
#include "unwind/walk.h"

/* Junk addresses look like missed mappings, so each vain search doubles the pause. */
#define MIN_SEARCH_PAUSE_NS (10 * NS_PER_MS)
#define MAX_SEARCH_PAUSE_NS (5 * NS_PER_S)
#define DUMP_OPEN_ATTEMPTS 16

struct process {
	pid_t pid;
	struct file_view view;
	struct mappings mappings;
	struct module *generated; /* NULL until it has such code */
	bool distrusted;
	uint64_t next_search_ns;
	uint64_t search_pause_ns;
	UT_hash_handle hh;
};

struct spaces {
	struct process *processes;
	struct modules modules;
};

struct spaces *spaces_new(size_t descriptors)
{
	struct spaces *spaces = xcalloc(1, sizeof(*spaces));

	modules_init(&spaces->modules, descriptors);
	return spaces;
}

static struct process *find_process(struct spaces *spaces, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(spaces->processes, &pid, process);
	return process;
}

static struct process *add_process(struct spaces *spaces, pid_t pid)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->pid = process->view.tid = pid;
	HASH_ADD_INT(spaces->processes, pid, process);
	return process;
}

static void leave_generated(struct process *process)
{
	if (process->generated)
		jit_close(take(process->generated)->jit);
}

void spaces_exit(struct spaces *spaces, pid_t pid)
{
	struct process *process = find_process(spaces, pid);

	if (!process)
		return;
	leave_generated(process);
	HASH_DEL(spaces->processes, process);
	file_view_release(spaces->modules.pool, &process->view);
	vec_free(&process->mappings.all);
	free(process);
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	hash_each(process, spaces->processes)
		spaces_exit(spaces, process->pid);
	modules_free(&spaces->modules);
	free(spaces);
}

static struct jit *jit_of(struct spaces *spaces, struct process *process)
{
	if (!process->generated)
		process->generated = modules_add_generated(&spaces->modules);
	jit_locate(process->generated->jit, process->view.tid);
	process->generated->rules.generated.pid = process->view.tid;
	return process->generated->jit;
}

/* A runtime maps its jitdump file as code, just so that profilers learn of it. */
static void add_dump(struct spaces *spaces, struct process *process,
		     const struct mapping_info *info)
{
	int fd = -1;

	/* A file that grows between the two calls is taken for a changed one. */
	for (int attempt = 0; fd < 0 && attempt < DUMP_OPEN_ATTEMPTS; attempt++) {
		struct file *file = file_open(spaces->modules.pool, &process->view, info);

		fd = file ? file_borrow(file) : -1;
		file_release(file);
	}
	jit_add_dump(jit_of(spaces, process), fd);
}

static void add_mapping(struct spaces *spaces, struct process *process,
			const struct mapping_info *info)
{
	if (jit_is_dump_path(info->path)) {
		add_dump(spaces, process, info);
		return;
	}

	struct mapping mapping = modules_resolve(&spaces->modules, &process->view, info);

	if (!mapping.module)
		jit_of(spaces, process);
	mappings_add(&process->mappings, &mapping);
}

/*
 * What /proc no longer lists is kept: records come late, and those still to come can refer to a
 * library that has been unloaded since.
 */
void spaces_load(struct spaces *spaces, pid_t pid)
{
	struct process *process = find_process(spaces, pid) ?: add_process(spaces, pid);
	cleanup(maps_free) struct maps maps;

	process->distrusted = false;
	maps_read(&maps, pid);
	if (!maps.all.count)
		return;
	process->view.tid = maps.tid;
	file_view_refresh(spaces->modules.pool, &process->view);
	vec_each(info, &maps.all)
		add_mapping(spaces, process, info);
}

void spaces_fork(struct spaces *spaces, pid_t parent_pid, pid_t child_pid)
{
	struct process *parent, *child;

	if (parent_pid == child_pid)
		return;
	spaces_exit(spaces, child_pid);
	parent = find_process(spaces, parent_pid);
	child = add_process(spaces, child_pid);
	child->distrusted = !parent || parent->distrusted;
	if (!parent)
		return;
	child->view.root = file_view_copy(&parent->view).root;
	mappings_copy(&child->mappings, &parent->mappings);
	if (parent->generated)
		child->generated = modules_add_generated(&spaces->modules);
}

void spaces_exec(struct spaces *spaces, pid_t pid)
{
	struct process *process = find_process(spaces, pid);

	if (!process)
		return;
	process->view.tid = pid;
	process->mappings.all.count = 0;
	leave_generated(process);
	process->next_search_ns = process->search_pause_ns = 0;
}

void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping_info *mapping)
{
	struct process *process = find_process(spaces, pid);

	if (process)
		add_mapping(spaces, process, mapping);
}

void spaces_distrust(struct spaces *spaces)
{
	hash_each(process, spaces->processes)
		process->distrusted = true;
}

/* /proc is ahead of the records, perhaps by an exec, so only the missing mapping is taken. */
static bool search_for(struct spaces *spaces, struct process *process, uint64_t address,
		       uint64_t time_ns)
{
	cleanup(maps_free) struct maps maps = { 0 };

	if (time_ns < process->next_search_ns)
		return false;
	maps_read(&maps, process->pid);
	vec_each(info, &maps.all) {
		if (address < info->start || address >= info->end ||
		    mappings_find(&process->mappings, address))
			continue;
		process->view.tid = maps.tid;
		add_mapping(spaces, process, info);
		return true;
	}
	process->search_pause_ns =
		MIN(MAX(2 * process->search_pause_ns, MIN_SEARCH_PAUSE_NS), MAX_SEARCH_PAUSE_NS);
	process->next_search_ns = time_ns + process->search_pause_ns;
	return false;
}

void spaces_unwind(struct spaces *spaces, pid_t pid, const struct user_snapshot *snapshot,
		   struct call_chain *chain)
{
	struct process *process = find_process(spaces, pid);
	const struct user_regs *regs = snapshot->regs;
	bool followed = process;
	uint64_t missing;

	chain->frames.count = 0;
	chain->reached_root = false;
	if (!regs || regs->abi == USER_ABI_NONE || !(regs->known & REG_BIT(USER_REG_PC)))
		return;
	if (!process || process->distrusted) {
		spaces_load(spaces, pid);
		process = find_process(spaces, pid);
	}
	do
		missing = walk_stack(&process->mappings, process->generated, snapshot, chain);
	while (missing && search_for(spaces, process, missing, snapshot->time_ns));
	if (process->generated)
		vec_each(place, &chain->frames)
			if (place->module == process->generated)
				place->version = jit_version(jit_of(spaces, process),
							     place->address, snapshot->time_ns);
	/* No record will announce the exit of a process that was already gone. */
	if (!followed && !process->mappings.all.count)
		spaces_exit(spaces, pid);
}

void spaces_trim(struct spaces *spaces)
{
	hash_each(process, spaces->processes) {
		if (process->generated)
			process->generated->in_use = true;
		vec_each(mapping, &process->mappings.all) {
			if (mapping->module)
				mapping->module->in_use = true;
		}
	}
	modules_sweep(&spaces->modules);
}
