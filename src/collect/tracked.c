#include "collect/tracked.h"

#include "target/proc.h"

struct tracked_process {
	pid_t pid;
	pid_t parent_pid;
	size_t threads;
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

void tracked_expect(struct tracked_table *table, pid_t pid)
{
	struct proc_task task;

	if (find_process(table, pid))
		return;
	inspector_tell_process(table->inspector, ASK_LOAD, (struct process_request){ .pid = pid });
	add_process(table, pid)->parent_pid = proc_read_task(pid, &task) ? task.parent_pid : 0;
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

struct tracked *tracked_born(struct tracked_table *table, const struct birth_record *birth)
{
	pid_t pid = (pid_t)birth->head.thread.pid, parent = (pid_t)birth->parent_pid;

	if (parent && parent != pid && find_process(table, parent)) {
		inspector_tell_process(table->inspector, ASK_FORK,
				       (struct process_request){ pid, parent });
		add_process(table, pid)->parent_pid = parent;
	}
	return tracked_get(table, &birth->head);
}

void tracked_end(struct tracked_table *table, struct tracked *thread, bool by_exec)
{
	struct tracked_process *process = find_process(table, (pid_t)thread->head.thread.pid);

	thread->ended = true;
	thread->cuts_missed = 0;
	vec_free(&thread->early_stacks);
	table->alive--;
	/* After an exec, the address space already holds the next program's mappings. */
	if (--process->threads || by_exec)
		return;
	inspector_tell_process(table->inspector, ASK_EXIT,
			       (struct process_request){ .pid = process->pid });
	HASH_DEL(table->processes, process);
	free(process);
}

void tracked_remove(struct tracked_table *table, struct tracked *thread)
{
	drop_tid(table, thread);
	HASH_DEL(table->by_key, thread);
	vec_free(&thread->early_stacks);
	free(thread);
}

void tracked_free_all(struct tracked_table *table)
{
	hash_each(thread, table->by_key)
		tracked_remove(table, thread);
	hash_each(process, table->processes) {
		HASH_DEL(table->processes, process);
		free(process);
	}
}
