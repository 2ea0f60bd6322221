/* Walks a stack through a process's mappings, and merges its runtimes' frames into it. */
#include "process/spaces.h"
#include "process/spaces_state.h"

#define MAX_SEARCHES_PER_STACK 16

/* One walk of a stack in one process. */
struct lookup {
	struct spaces *spaces;
	struct process *process;
	uint64_t time_ns;
	const struct mapping *last; /* most callers are in the mapping of their callee */
};

static const struct mapping *find_mapping(struct lookup *lookup, uint64_t address)
{
	if (lookup->last && address >= lookup->last->start && address < lookup->last->end)
		return lookup->last;
	lookup->last = mappings_find(&lookup->process->mappings, address);
	if (lookup->last && lookup->last->comparisons_left) {
		spaces_compare_again(lookup->spaces, lookup->process, lookup->last,
				     lookup->time_ns);
		lookup->last = mappings_find(&lookup->process->mappings, address);
	}
	return lookup->last;
}

static enum caller_proof check_caller(void *context, uint64_t pc, bool is_caller,
				      uint64_t return_address)
{
	const struct lookup *lookup = context;
	const struct mapping *callee = mappings_find(&lookup->process->mappings, pc - is_caller);
	const struct mapping *caller =
		mappings_find(&lookup->process->mappings, return_address - 1);

	if (!callee || !callee->module || !caller || !caller->module)
		return CALLER_POSSIBLE;
	return file_rules_check_caller(&callee->module->rules, pc - callee->bias, is_caller,
				       &caller->module->rules, return_address - caller->bias);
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
		found.check_caller = check_caller;
	} else if (mapping) {
		found.rule = generated_rules_find(
			&process->generated_rules,
			spaces_runtimes_of(lookup->spaces, process, lookup->time_ns),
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
						.is_opaque = mapping && mapping->module &&
							     !mapping->module->source,
						.is_claimed = mapping && mapping->module &&
							      mapping->module->claimant });
	}
	if (lookup->process->host.generated) {
		struct runtimes *runtimes =
			spaces_runtimes_of(spaces, lookup->process, snapshot->time_ns);
		struct user_snapshot checked = *snapshot;

		/*
		 * One executable can load different versions of a runtime in different processes.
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
	if (rule && (rule->kind == RULE_NONE || (rule->flags & RULE_INFERRED)))
		return walked->ran_out;
	if (rule && rule->kind == RULE_TABLE && !(rule->flags & RULE_GUESSED))
		return last->sp + largest_frame_bytes - end < 2 * largest_frame_bytes;
	return last->fp + 16 > end && last->fp + 16 - end < largest_frame_bytes;
}

void spaces_unwind(struct spaces *spaces, pid_t pid, const struct user_snapshot *snapshot,
		   struct call_chain *chain)
{
	struct process *process = spaces_find_process(spaces, pid);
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
		process = spaces_find_process(spaces, pid);
	} else if (process->distrusted) {
		spaces_reload_in_turn(spaces, process);
	}
	if (snapshot->is_still_waiting && !snapshot->managed && process->host.generated)
		completed.managed = read_late = runtimes_read_waiting(
			spaces_runtimes_of(spaces, process, snapshot->time_ns), snapshot);
	do {
		lookup = (struct lookup){ spaces, process, snapshot->time_ns, NULL };
		missing = walk_stack(&completed, find_rule, &lookup, &spaces->walked);
	} while (missing && searches++ < MAX_SEARCHES_PER_STACK &&
		 spaces_search_for(spaces, process, missing, snapshot->time_ns));
	chain->too_deep = !missing && !spaces->walked.reached_root &&
			  is_too_deep(&lookup, snapshot, &spaces->walked);
	make_chain(&lookup, snapshot, chain);
	/* No record will announce the exit of a process that was already gone. */
	if (!followed && !process->mappings.all.count)
		spaces_remove_process(spaces, pid);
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
