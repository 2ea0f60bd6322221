#include "process/spaces.h"

#include <time.h>

#include "base/hash.h"
#include "process/generated_rules.h"
#include "process/host.h"
#include "process/module_set.h"
#include "process/proc_maps.h"

/* A junk address looks like a missed mapping, so each failed search doubles the pause. */
#define MIN_SEARCH_PAUSE_NS (10 * NS_PER_MS)
#define MAX_SEARCH_PAUSE_NS (5 * NS_PER_S)
#define MAX_SEARCHES_PER_STACK 16
/* Trimming visits every mapping, so not every exit may do it. */
#define TRIM_PAUSE_NS (100 * NS_PER_MS)
/*
 * Records are lost when offcpu is behind, which is the worst time to read every process's maps.
 * So reloading pauses after each process, for nine times as long as it took and at least this long.
 */
#define MIN_RELOAD_PAUSE_NS (10 * NS_PER_MS)
#define RELOAD_PAUSE_FACTOR 9
#define MAX_RELOAD_PAUSE_NS NS_PER_S
#define OPEN_ATTEMPTS 16
/* A runtime may not have been ready when it was last looked for. */
#define DETECT_PAUSE_NS NS_PER_S

struct process {
	pid_t pid;
	struct file_view view;
	struct mappings mappings;
	struct generated_rules generated_rules;
	struct host host;
	struct task_poll tasks; /* the latest */
	uint64_t next_detect_ns;
	uint32_t program; /* 0 until it is known */
	uint32_t tag;	  /* of its runtime's description, or 0 */
	bool distrusted;
	uint64_t next_reload_ns;
	uint64_t next_search_ns;
	uint64_t search_pause_ns;
	UT_hash_handle hh;
};

struct spaces {
	struct process *processes;
	struct module_set modules;
	struct copies copies;
	description_handler *describe;
	void *describe_context;
	struct walked_stack walked;
	struct merged_stack merged;
	uint64_t trimmed_ns;
	uint64_t next_reload_ns;
};

static uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct spaces *spaces_new(size_t descriptors)
{
	struct spaces *spaces = xcalloc(1, sizeof(*spaces));

	module_set_init(&spaces->modules, descriptors, BUDGET_BYTES);
	return spaces;
}

void spaces_on_description(struct spaces *spaces, description_handler *handler, void *context)
{
	spaces->describe = handler;
	spaces->describe_context = context;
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
	host_init(&process->host, pid, &spaces->modules.pool, &spaces->copies, &process->mappings);
	HASH_ADD_INT(spaces->processes, pid, process);
	return process;
}

static void leave_generated(struct process *process)
{
	/* A runtime reads its files once more as it leaves, and charges that to the module. */
	if (process->host.generated) {
		runtimes_leave(&process->host.generated->runtimes);
		process->host.generated->abandoned = true;
	}
	process->host.generated = NULL;
	generated_rules_free(&process->generated_rules);
	task_poll_free(&process->tasks);
	host_close(&process->host);
	process->program = process->tag = 0;
	process->next_detect_ns = 0;
}

static void remove_process(struct spaces *spaces, pid_t pid)
{
	struct process *process = find_process(spaces, pid);

	if (!process)
		return;
	leave_generated(process);
	HASH_DEL(spaces->processes, process);
	file_view_release(&spaces->modules.pool.roots, &process->view);
	vec_free(&process->mappings.all);
	free(process);
}

void spaces_exit(struct spaces *spaces, pid_t pid)
{
	remove_process(spaces, pid);
	if (monotonic_ns() - spaces->trimmed_ns >= TRIM_PAUSE_NS)
		spaces_trim(spaces);
}

void spaces_forget(struct spaces *spaces)
{
	hash_each(process, spaces->processes)
		remove_process(spaces, process->pid);
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	spaces_forget(spaces);
	module_set_free(&spaces->modules);
	copies_free(&spaces->copies);
	vec_free(&spaces->walked.frames);
	vec_free(&spaces->merged.frames);
	free(spaces);
}

static void describe(struct spaces *spaces, struct process *process)
{
	struct managed_description description;

	if (!process->host.generated ||
	    !runtimes_describe(&process->host.generated->runtimes, &description) ||
	    description.tag == process->tag)
		return;
	process->tag = description.tag;
	if (process->program && spaces->describe)
		spaces->describe(spaces->describe_context, process->program, &description);
}

void spaces_set_program(struct spaces *spaces, pid_t pid, uint32_t program)
{
	struct process *process = find_process(spaces, pid);

	if (!process || process->program == program)
		return;
	process->program = program;
	process->tag = 0;
	describe(spaces, process);
}

void spaces_add_pieces(struct spaces *spaces, pid_t pid, const void *series, size_t bytes)
{
	copies_add(&spaces->copies, pid, series, bytes);
}

/* For a process that has generated code or a runtime's file. The time is 0 if no sample gives one.
 */
static struct runtimes *runtimes_of(struct spaces *spaces, struct process *process,
				    uint64_t time_ns)
{
	if (!process->host.generated)
		process->host.generated = module_set_add_generated(&spaces->modules);
	process->host.interface.tid = process->view.tid;
	if (time_ns >= process->next_detect_ns) {
		runtimes_detect_in_process(&process->host.generated->runtimes,
					   &process->host.interface);
		process->next_detect_ns = time_ns + DETECT_PAUSE_NS;
		describe(spaces, process);
	}
	return &process->host.generated->runtimes;
}

/* Hands the runtimes a file in which one of them describes its code. */
static void add_published(struct spaces *spaces, struct process *process,
			  const struct mapping_info *info)
{
	struct runtimes *runtimes = runtimes_of(spaces, process, 0);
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

static void add_mapping(struct spaces *spaces, struct process *process,
			const struct mapping_info *info)
{
	struct mapping mapping = module_set_resolve(&spaces->modules, &process->view, info);

	if (!mapping.module)
		runtimes_of(spaces, process, 0);
	else if (!mapping.module->source && runtimes_want_file(info->path))
		add_published(spaces, process, info);
	mappings_add(&process->mappings, &mapping);
	if (is_claimed(mapping.module)) {
		process->next_detect_ns = 0;
		runtimes_of(spaces, process, 0);
	}
}

/*
 * What /proc no longer lists is kept: records come late, and those still to come can refer to a
 * library that has been unloaded since.
 */
void spaces_load(struct spaces *spaces, pid_t pid)
{
	struct process *process = find_process(spaces, pid) ?: add_process(spaces, pid);
	cleanup(proc_maps_free) struct proc_maps maps;

	process->distrusted = false;
	proc_maps_read(&maps, pid);
	if (!maps.all.count)
		return;
	process->view.tid = maps.tid;
	file_view_refresh(&spaces->modules.pool.roots, &process->view);
	vec_each(info, &maps.all)
		add_mapping(spaces, process, info);
}

void spaces_fork(struct spaces *spaces, pid_t parent_pid, pid_t child_pid)
{
	struct process *parent, *child;

	if (parent_pid == child_pid)
		return;
	remove_process(spaces, child_pid);
	parent = find_process(spaces, parent_pid);
	child = add_process(spaces, child_pid);
	child->distrusted = !parent || parent->distrusted;
	if (!parent)
		return;
	child->view.root = file_view_copy(&parent->view).root;
	child->program = parent->program;
	mappings_copy(&child->mappings, &parent->mappings);
	if (parent->host.generated)
		child->host.generated = module_set_add_generated(&spaces->modules);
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

/* Until its turn comes, a process keeps its mappings, and search_for adds those that it misses. */
static void reload_in_turn(struct spaces *spaces, struct process *process)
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

/*
 * True only if the address had no mapping, and now has one. /proc is ahead of the records, perhaps
 * by an exec, so no other mapping is taken from it.
 */
static bool search_for(struct spaces *spaces, struct process *process, uint64_t address,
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
		add_mapping(spaces, process, info);
		if (mappings_find(&process->mappings, address))
			return true;
	}
	process->search_pause_ns =
		MIN(MAX(2 * process->search_pause_ns, MIN_SEARCH_PAUSE_NS), MAX_SEARCH_PAUSE_NS);
	process->next_search_ns = time_ns + process->search_pause_ns;
	return false;
}

/* One walk of a stack in one process. */
struct lookup {
	struct spaces *spaces;
	struct process *process;
	uint64_t time_ns;
	const struct mapping *last; /* most callers are in the mapping of their callee */
};

static const struct mapping *find_mapping(struct lookup *lookup, uint64_t address)
{
	if (!lookup->last || address < lookup->last->start || address >= lookup->last->end)
		lookup->last = mappings_find(&lookup->process->mappings, address);
	return lookup->last;
}

static struct found_rule find_rule(void *context, uint64_t pc, bool is_caller)
{
	struct lookup *lookup = context;
	const struct mapping *mapping = find_mapping(lookup, pc - is_caller);
	struct process *process = lookup->process;
	struct found_rule found = { 0 };

	if (mapping && mapping->module) {
		found.rule =
			file_rules_find(&mapping->module->rules, pc - mapping->bias, is_caller);
		found.expressions = &mapping->module->rules.expressions;
	} else if (mapping) {
		found.rule = generated_rules_find(
			&process->generated_rules,
			runtimes_of(lookup->spaces, process, lookup->time_ns),
			&process->host.interface, pc, is_caller, lookup->time_ns);
	}
	return found;
}

/* A runtime's function has no address, so all the frames at one place in it are equal. */
static struct code_place place_of(struct lookup *lookup, const struct merged_frame *merged)
{
	const struct walked_frame *frame = &merged->native;
	struct module *generated = lookup->process->host.generated;

	if (merged->is_gap)
		return (struct code_place){ .is_gap = true };
	if (merged->function)
		return (struct code_place){ generated,
					    .version =
						    runtimes_version(&generated->runtimes, merged),
					    .is_interpreter = merged->is_interpreter };

	const struct mapping *mapping = find_mapping(lookup, frame->pc - frame->is_caller);
	struct code_place place = { .address = frame->pc - frame->follows_call,
				    .is_interpreter = merged->is_interpreter };

	if (mapping) {
		place.module = mapping->module ?: generated;
		place.address -= mapping->bias;
	}
	return place;
}

/* Merges the runtimes' frames with those that were walked. */
static void make_chain(struct lookup *lookup, const struct user_snapshot *snapshot,
		       struct call_chain *chain)
{
	struct spaces *spaces = lookup->spaces;
	struct merged_stack *merged = &spaces->merged;

	lookup->last = NULL;
	merged->frames.count = 0;
	merged->reached_root = spaces->walked.reached_root;
	vec_each(frame, &spaces->walked.frames) {
		const struct mapping *mapping = find_mapping(lookup, frame->pc - frame->is_caller);

		vec_push(&merged->frames,
			 (struct merged_frame){ *frame, .is_generated = mapping && !mapping->module,
						.is_claimed = mapping && mapping->module &&
							      mapping->module->claimant });
	}
	if (lookup->process->host.generated) {
		struct runtimes *runtimes = runtimes_of(spaces, lookup->process, snapshot->time_ns);
		struct user_snapshot checked = *snapshot;

		/* One executable can load different versions of a runtime in different processes.
		 */
		if (checked.managed && checked.managed->tag != lookup->process->tag)
			checked.managed = NULL;
		runtimes_expand(runtimes, &checked, merged);
	}
	vec_each(frame, &merged->frames)
		vec_push(&chain->frames, place_of(lookup, frame));
	chain->reached_root = merged->reached_root;
	if (lookup->process->host.generated)
		chain->note = runtimes_note(&lookup->process->host.generated->runtimes);
}

/* Judges a walk that stopped in known code. A larger step is taken for a move to another stack. */
static bool is_too_deep(struct lookup *lookup, const struct user_snapshot *snapshot,
			const struct walked_stack *walked)
{
	const uint64_t largest_frame_bytes = MIB;
	const struct walked_frame *last = &walked->frames.items[walked->frames.count - 1];
	const struct rule *rule = find_rule(lookup, last->pc, last->is_caller).rule;
	uint64_t end = snapshot->regs->value[USER_REG_SP] + snapshot->stack_bytes;

	if (walked->frames.count >= WALK_MAX_FRAMES)
		return true;
	if (rule && rule->kind == RULE_TABLE && !(rule->flags & RULE_GUESSED))
		return last->sp + largest_frame_bytes - end < 2 * largest_frame_bytes;
	return last->fp + 16 > end && last->fp + 16 - end < largest_frame_bytes;
}

void spaces_unwind(struct spaces *spaces, pid_t pid, const struct user_snapshot *snapshot,
		   struct call_chain *chain)
{
	struct process *process = find_process(spaces, pid);
	const struct user_regs *regs = snapshot->regs;
	autofree struct managed_stack *read_late = NULL;
	struct user_snapshot completed = *snapshot;
	bool followed = process;
	struct lookup lookup;
	int searches = 0;
	uint64_t missing;

	chain->frames.count = 0;
	chain->reached_root = chain->too_deep = false;
	chain->note = NULL;
	if (!regs || regs->abi == USER_ABI_NONE || !(regs->known & REG_BIT(USER_REG_PC)))
		return;
	if (!process || (process->distrusted && !process->mappings.all.count)) {
		spaces_load(spaces, pid);
		process = find_process(spaces, pid);
	} else if (process->distrusted) {
		reload_in_turn(spaces, process);
	}
	if (snapshot->is_still_waiting && !snapshot->managed && process->host.generated)
		completed.managed = read_late = runtimes_read_waiting(
			runtimes_of(spaces, process, snapshot->time_ns), snapshot);
	do {
		lookup = (struct lookup){ spaces, process, snapshot->time_ns, NULL };
		missing = walk_stack(&completed, find_rule, &lookup, &spaces->walked);
	} while (missing && searches++ < MAX_SEARCHES_PER_STACK &&
		 search_for(spaces, process, missing, snapshot->time_ns));
	chain->too_deep = !missing && !spaces->walked.reached_root &&
			  is_too_deep(&lookup, snapshot, &spaces->walked);
	make_chain(&lookup, snapshot, chain);
	/* No record will announce the exit of a process that was already gone. */
	if (!followed && !process->mappings.all.count)
		remove_process(spaces, pid);
}

void spaces_poll_tasks(struct spaces *spaces)
{
	hash_each(process, spaces->processes) {
		struct lookup lookup = { .spaces = spaces, .process = process };

		if (!process->host.generated)
			continue;
		task_poll_free(&process->tasks);
		runtimes_poll_tasks(&process->host.generated->runtimes,
				    &(struct task_walker){ find_rule, &lookup }, &process->tasks);
	}
}

void spaces_each_poll(struct spaces *spaces, poll_visitor *visit, void *context)
{
	hash_each(process, spaces->processes)
		if (process->tasks.counts.count)
			visit(context, process->pid, &process->tasks);
}

struct code_place spaces_find_code(struct spaces *spaces, pid_t pid, uint64_t address)
{
	struct process *process = find_process(spaces, pid);
	const struct mapping *mapping = process ? mappings_find(&process->mappings, address) : NULL;

	if (!mapping)
		return (struct code_place){ 0 };
	return (struct code_place){ mapping->module, .address = address - mapping->bias };
}

static bool holds_data(const struct module *module, uint64_t address)
{
	vec_each(segment, &module->image.segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

/* Only code is followed, but a file's variables lie at a fixed distance from its code. */
struct code_place spaces_find_data(struct spaces *spaces, pid_t pid, uint64_t address)
{
	struct process *process = find_process(spaces, pid);

	if (!process)
		return (struct code_place){ 0 };
	vec_each(mapping, &process->mappings.all)
		if (mapping->module && holds_data(mapping->module, address - mapping->bias))
			return (struct code_place){ mapping->module, address - mapping->bias,
						    .is_data = true };
	return (struct code_place){ 0 };
}

void spaces_trim(struct spaces *spaces)
{
	hash_each(process, spaces->processes) {
		module_set_mark(process->host.generated);
		vec_each(mapping, &process->mappings.all)
			module_set_mark_mapping(mapping);
	}
	spaces->trimmed_ns = monotonic_ns();
	module_set_sweep(&spaces->modules, spaces->trimmed_ns);
}
