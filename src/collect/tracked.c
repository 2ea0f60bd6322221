#include "collect/tracked.h"

#include "target/proc.h"

struct tracked_process {
	pid_t pid;
	pid_t parent_pid;
	size_t threads;
	struct command_line *command;
	uint64_t command_since_ns; /* the birth of the first thread that had it */
	UT_hash_handle hh;
};

static struct tracked_process *find_process(struct tracked_table *table, pid_t pid)
{
	struct tracked_process *process;

	HASH_FIND_INT(table->processes, &pid, process);
	return process;
}

static struct tracked_process *add_process(struct tracked_table *table, pid_t pid)
{
	struct tracked_process *process = find_process(table, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(table->processes, pid, process);
	}
	return process;
}

static void remove_process(struct tracked_table *table, struct tracked_process *process)
{
	HASH_DEL(table->processes, process);
	command_release(process->command);
	free(process);
}

/* Takes over `command`. The threads of the program before keep theirs. */
static void change_program(struct tracked_table *table, struct tracked_process *process,
			   struct command_line *command, uint64_t since_ns)
{
	struct command_line *old = process->command;

	/* /proc may have shown the next program already. */
	if (old && old->read_ns > since_ns && since_ns > process->command_since_ns) {
		free(take(old->text));
		table->commands_changed = true;
	}
	command_release(old);
	process->command = command;
	process->command_since_ns = since_ns;
}

static void ask_for_command(struct tracked_table *table, const struct record_head *head)
{
	struct command_request request = { (pid_t)head->thread.pid, (pid_t)head->thread.tid,
					   head->born_ns };

	if (!table->no_arguments)
		inspector_ask(table->inspector, ASK_COMMAND, &request, sizeof(request), NULL, 0);
}

/* A later main thread means an exec, even if its record was lost or has yet to come. */
static struct command_line *command_for(struct tracked_table *table,
					struct tracked_process *process,
					const struct record_head *head)
{
	if (!process->command ||
	    (head->thread.tid == head->thread.pid && head->born_ns > process->command_since_ns)) {
		change_program(table, process, command_new(), head->born_ns);
		ask_for_command(table, head);
	}
	return command_share(process->command);
}

void tracked_take_command(struct tracked_table *table, const struct letter *answer, uint64_t now_ns)
{
	const struct command_request *request = (const void *)(answer + 1);
	struct tracked_process *process = find_process(table, request->pid);
	size_t bytes = answer->bytes - sizeof(*request);

	if (!process || process->command_since_ns != request->since_ns || process->command->text)
		return;
	command_set(process->command, (const char *)(request + 1), MIN(bytes, COMMAND_MAX_BYTES),
		    bytes > COMMAND_MAX_BYTES);
	process->command->read_ns = now_ns;
	table->commands_changed = true;
}

void tracked_expect(struct tracked_table *table, pid_t pid)
{
	struct proc_task task;

	if (find_process(table, pid))
		return;
	inspector_tell_process(table->inspector, ASK_LOAD, (struct process_request){ .pid = pid });
	add_process(table, pid)->parent_pid = proc_read_task(pid, &task) ? task.parent_pid : 0;
}

bool tracked_has_process(struct tracked_table *table, pid_t pid)
{
	return find_process(table, pid);
}

struct tracked *tracked_by_key(struct tracked_table *table, uint64_t key)
{
	struct tracked *thread;

	HASH_FIND(hh, table->by_key, &key, sizeof(key), thread);
	return thread;
}

struct tracked *tracked_by_tid(struct tracked_table *table, pid_t tid)
{
	struct tracked *thread;

	HASH_FIND(hh_tid, table->by_tid, &tid, sizeof(tid), thread);
	return thread;
}

static void drop_tid(struct tracked_table *table, struct tracked *thread)
{
	if (thread->has_tid)
		HASH_DELETE(hh_tid, table->by_tid, thread);
	thread->has_tid = false;
}

static struct tracked *add_thread(struct tracked_table *table, const struct record_head *head)
{
	struct tracked *thread = xcalloc(1, sizeof(*thread));
	struct tracked *holder = tracked_by_tid(table, (pid_t)head->thread.tid);

	thread->head = *head;
	memcpy(thread->naming.now, head->thread.comm, COMM_BYTES);
	thread->id = NO_THREAD;
	thread->base.at_ns = thread->written.at_ns = head->born_ns;
	HASH_ADD(hh, table->by_key, head.thread.key, sizeof(head->thread.key), thread);
	if (!holder || holder->head.born_ns <= head->born_ns) {
		if (holder)
			drop_tid(table, holder);
		thread->has_tid = true;
		HASH_ADD(hh_tid, table->by_tid, head.thread.tid, sizeof(head->thread.tid), thread);
	}
	tracked_expect(table, (pid_t)head->thread.pid);

	struct tracked_process *process = find_process(table, (pid_t)head->thread.pid);

	thread->parent_pid = process->parent_pid;
	thread->command = command_for(table, process, head);
	process->threads++;
	table->alive++;
	return thread;
}

struct tracked *tracked_get(struct tracked_table *table, const struct record_head *head)
{
	struct tracked *thread = tracked_by_key(table, head->thread.key);

	if (!thread)
		return add_thread(table, head);
	if (memcmp(thread->head.thread.comm, head->thread.comm, COMM_BYTES) != 0) {
		memcpy(thread->head.thread.comm, head->thread.comm, COMM_BYTES);
		thread->unchanged = false;
	}
	return thread;
}

void tracked_rename(struct tracked_table *table, const struct rename_message *rename)
{
	struct tracked *thread = tracked_by_tid(table, rename->tid);

	if (!thread || thread->ended)
		return;
	naming_take(&thread->naming, rename->comm);
	memcpy(thread->head.thread.comm, rename->comm, COMM_BYTES);
	thread->unchanged = false;
}

static void take_arguments(struct tracked_table *table, const struct birth_record *birth)
{
	const struct record_head *head = &birth->head;
	struct tracked *known = tracked_by_key(table, head->thread.key);
	struct command_line *command = known ? known->command : command_new();

	command_set(command, (const char *)(birth + 1), birth->command_bytes,
		    head->flags & LIFE_COMMAND_CUT);
	command->read_ns = 0;
	if (known) {
		table->commands_changed = true;
		return;
	}
	tracked_expect(table, (pid_t)head->thread.pid);
	change_program(table, find_process(table, (pid_t)head->thread.pid), command, head->born_ns);
}

struct tracked *tracked_born(struct tracked_table *table, const struct birth_record *birth)
{
	pid_t pid = (pid_t)birth->head.thread.pid, parent = (pid_t)birth->parent_pid;
	struct tracked_process *forker = parent != pid ? find_process(table, parent) : NULL;

	if (parent && forker) {
		struct tracked_process *process = add_process(table, pid);

		inspector_tell_process(
			table->inspector, ASK_FORK,
			(struct process_request){ .pid = pid, .parent_pid = parent });
		process->parent_pid = parent;
		if (forker->command && birth->head.born_ns > process->command_since_ns)
			change_program(table, process, command_share(forker->command),
				       birth->head.born_ns);
	}
	if (birth->command_bytes)
		take_arguments(table, birth);

	struct tracked *thread = tracked_get(table, &birth->head);

	thread->creator_tid = birth->creator_tid;
	naming_born(&thread->naming, birth->head.born_ns);
	return thread;
}

void tracked_end(struct tracked_table *table, struct tracked *thread, bool by_exec)
{
	struct tracked_process *process = find_process(table, (pid_t)thread->head.thread.pid);

	thread->ended = true;
	thread->cuts_missed = 0;
	vec_free(&thread->early_stacks);
	vec_free(&thread->sampled);
	table->alive--;
	/* After an exec, the address space already holds the next program's mappings. */
	if (--process->threads || by_exec)
		return;
	inspector_tell_process(table->inspector, ASK_EXIT,
			       (struct process_request){ .pid = process->pid });
	remove_process(table, process);
}

void tracked_remove(struct tracked_table *table, struct tracked *thread)
{
	drop_tid(table, thread);
	HASH_DEL(table->by_key, thread);
	vec_free(&thread->early_stacks);
	vec_free(&thread->sampled);
	command_release(thread->command);
	free(thread);
}

void tracked_free_all(struct tracked_table *table)
{
	hash_each(thread, table->by_key)
		tracked_remove(table, thread);
	hash_each(process, table->processes)
		remove_process(table, process);
}
