#include "target/target.h"

#include <errno.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/units.h"
#include "target/cgroup.h"
#include "target/proc.h"

#define PID_MAX (1 << 22)
#define MAX_IDS 65536
#define IDS_DESCRIBED 4

struct error *target_add_ids(struct target *target, const char *option, const char *list)
{
	/* Spaces and line breaks separate too, so that "$(pidof NAME)" works. */
	static const char separators[] = ", \t\r\n";
	autofree char *copy = xstrdup(list);
	char *rest, *word = strtok_r(copy, separators, &rest);

	if (!word)
		return error_new("%s: the list of ids is empty", option);
	for (; word; word = strtok_r(NULL, separators, &rest)) {
		uint64_t id;

		TRY(units_parse_count(option, word, 1, PID_MAX, &id));
		if (target->ids.count == MAX_IDS)
			return error_new("%s: more than %d ids; use -G or -a", option, MAX_IDS);
		vec_push(&target->ids, (pid_t)id);
	}
	return NULL;
}

static struct error *check_id(pid_t id, bool is_process)
{
	const char *noun = is_process ? "process" : "thread";
	struct proc_task task;

	if (!proc_read_task(id, &task))
		return error_hint(
			error_new("there is no %s %d", noun, id),
			"It may have exited, or be in another pid namespace; see `ps %s`.",
			is_process ? "-e" : "-eL");
	if (task.pid == getpid())
		return error_new("%s %d is offcpu itself", noun, id);
	if (is_process && task.pid != id)
		return error_hint(
			error_new("%d is a thread of process %d, not a process", id, task.pid),
			"Use -t %d for this thread, or -p %d for the whole process.", id, task.pid);
	/* A process lives on while any thread does, even if its main thread is a zombie. */
	if (task.zombie && (!is_process || task.threads == 1))
		return error_new("%s %d has already exited", noun, id);
	return NULL;
}

struct error *target_resolve(struct target *target)
{
	TRY(proc_check());
	if (target->run_as)
		TRY(user_find(target->run_as, &target->user));
	if (target->selection == SELECT_CGROUP)
		return cgroup_find(target->cgroup, &target->cgroup_directory,
				   &target->cgroup_chain);
	if (target->selection == SELECT_PROCESSES || target->selection == SELECT_THREADS)
		vec_each(id, &target->ids)
			TRY(check_id(*id, target->selection == SELECT_PROCESSES));
	return NULL;
}

static void append(struct buffer *text, const char *separator, const char *part)
{
	if (text->count)
		buffer_add(text, separator, strlen(separator));
	buffer_add(text, part, strlen(part));
}

static void describe_ids(const struct target *target, struct buffer *text)
{
	for (size_t i = 0; i < MIN(target->ids.count, IDS_DESCRIBED); i++) {
		struct proc_task task = { .name = "" };

		proc_read_task(target->ids.items[i], &task);

		autofree char *part = xasprintf("%s (%s %d)", task.name,
						target->selection == SELECT_THREADS ? "tid" : "pid",
						target->ids.items[i]);

		append(text, ", ", part);
	}
	if (target->ids.count > IDS_DESCRIBED) {
		autofree char *part = xasprintf("%zu more", target->ids.count - IDS_DESCRIBED);

		append(text, " and ", part);
	}
}

char *target_describe(const struct target *target)
{
	struct buffer text = { 0 };

	switch (target->selection) {
	case SELECT_ALL:
		return xstrdup("all processes");
	case SELECT_CGROUP:
		return xasprintf("cgroup %s", target->cgroup);
	case SELECT_COMMAND:
		if (target->no_arguments)
			return xstrdup(target->command[0]);
		for (char **word = target->command; *word; word++)
			append(&text, " ", *word);
		break;
	default:
		describe_ids(target, &text);
	}
	buffer_add(&text, "", 1);
	return (char *)text.items;
}

void target_free(struct target *target)
{
	free(take(target->cgroup_directory));
	vec_free(&target->ids);
	user_free(&target->user);
}
