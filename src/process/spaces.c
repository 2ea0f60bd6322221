#include "process/spaces.h"

#include "process/spaces_state.h"

/* Trimming visits every mapping, so not every exit may do it. */
#define TRIM_PAUSE_NS (100 * NS_PER_MS)
/* A runtime may not have been ready when it was last looked for. */
#define DETECT_PAUSE_NS NS_PER_S
/* The stack that needs a copy may be read a little after the period has ended. */
#define COPIES_LAST_NS NS_PER_S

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

struct process *spaces_find_process(struct spaces *spaces, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(spaces->processes, &pid, process);
	return process;
}

struct process *spaces_add_process(struct spaces *spaces, pid_t pid)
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

void spaces_remove_process(struct spaces *spaces, pid_t pid)
{
	struct process *process = spaces_find_process(spaces, pid);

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
	spaces_remove_process(spaces, pid);
	if (monotonic_ns() - spaces->trimmed_ns >= TRIM_PAUSE_NS)
		spaces_trim(spaces);
}

void spaces_forget(struct spaces *spaces)
{
	hash_each(process, spaces->processes)
		spaces_remove_process(spaces, process->pid);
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
	    (description.tag == process->tag && !process->is_refused))
		return;
	process->tag = description.tag;
	process->is_refused =
		process->program && spaces->describe &&
		!spaces->describe(spaces->describe_context, process->program, &description);
}

void spaces_list_programs(struct spaces *spaces, struct intern *programs)
{
	hash_each(process, spaces->processes)
		intern_add(programs, &process->program, sizeof(process->program));
}

void spaces_set_program(struct spaces *spaces, pid_t pid, uint32_t program)
{
	struct process *process = spaces_find_process(spaces, pid);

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

struct runtimes *spaces_runtimes_of(struct spaces *spaces, struct process *process,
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

void spaces_fork(struct spaces *spaces, pid_t parent_pid, pid_t child_pid)
{
	struct process *parent, *child;

	if (parent_pid == child_pid)
		return;
	spaces_remove_process(spaces, child_pid);
	parent = spaces_find_process(spaces, parent_pid);
	child = spaces_add_process(spaces, child_pid);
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
	struct process *process = spaces_find_process(spaces, pid);

	if (!process)
		return;
	process->view.tid = pid;
	process->mappings.all.count = 0;
	leave_generated(process);
	process->next_search_ns = process->search_pause_ns = 0;
}

void spaces_each_poll(struct spaces *spaces, poll_visitor *visit, void *context)
{
	hash_each(process, spaces->processes)
		if (process->tasks.counts.count)
			visit(context, process->pid, &process->tasks);
}

struct code_place spaces_find_code(struct spaces *spaces, pid_t pid, uint64_t address)
{
	struct process *process = spaces_find_process(spaces, pid);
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
	struct process *process = spaces_find_process(spaces, pid);

	if (!process)
		return (struct code_place){ 0 };
	vec_each(mapping, &process->mappings.all)
		if (mapping->module && holds_data(mapping->module, address - mapping->bias))
			return (struct code_place){ mapping->module, address - mapping->bias,
						    .is_data = true };
	return (struct code_place){ 0 };
}

void spaces_end_period(struct spaces *spaces)
{
	if (monotonic_ns() - spaces->aged_ns < COPIES_LAST_NS)
		return;
	spaces->aged_ns = monotonic_ns();
	copies_age(&spaces->copies);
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
