#include "capture/features.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define RESUME_FUNCTION "finish_task_switch"
#define HARDIRQ_MASK 0x000f0000
/* Where the count of disabled interrupts has taken those bits. */
#define HARDIRQ_MASK_MOVED 0x0f000000

/* The arguments of a tracepoint's handlers, with the one that all have; 0 without it. */
static int tracepoint_arguments(const struct btf *btf, const char *type_name)
{
	int id = btf__find_by_name_kind(btf, type_name, BTF_KIND_TYPEDEF);

	if (id < 0)
		return 0;

	const struct btf_type *pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	return btf_vlen(btf__type_by_id(btf, pointer->type));
}

static const struct btf_var_secinfo *per_cpu_variable(const struct btf *btf, int section_id,
						      const char *name)
{
	const struct btf_type *section = btf__type_by_id(btf, section_id);
	const struct btf_var_secinfo *variable = btf_var_secinfos(section);

	for (int i = 0; i < btf_vlen(section); i++, variable++)
		if (!strcmp(btf__name_by_offset(btf,
						btf__type_by_id(btf, variable->type)->name_off),
			    name))
			return variable;
	return NULL;
}

/* From 6.2 to 6.14 both variables start one structure, pcpu_hot. */
static void probe_per_cpu(const struct btf *btf, struct features *features)
{
	int section = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);

	if (section < 0)
		return;

	const struct btf_var_secinfo *queue = per_cpu_variable(btf, section, "runqueues");
	const struct btf_var_secinfo *hot = per_cpu_variable(btf, section, "pcpu_hot");
	const struct btf_var_secinfo *task = per_cpu_variable(btf, section, "current_task");
	const struct btf_var_secinfo *count = per_cpu_variable(btf, section, "__preempt_count");

	if (queue && task && count) {
		features->current_task_offset = (int64_t)task->offset - queue->offset;
		features->preempt_count_offset = (int64_t)count->offset - queue->offset;
	} else if (queue && hot) {
		features->current_task_offset = (int64_t)hot->offset - queue->offset;
		features->preempt_count_offset = features->current_task_offset + 8;
	}
	if ((count && count->size == 8) ||
	    per_cpu_variable(btf, section, "local_interrupt_disable_state"))
		features->hardirq_mask = HARDIRQ_MASK_MOVED;
}

/* The file is read a page at a time, and can be mapped only since 6.16. */
static struct btf *read_types(void)
{
	autoclose int fd = open(BTF_PATH, O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return NULL;

	void *data = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return btf__parse_raw(BTF_PATH);

	struct btf *btf = btf__new(data, file.st_size);

	munmap(data, file.st_size);
	return btf;
}

struct error *features_probe(struct features *features)
{
	struct btf *btf = read_types();

	if (!btf)
		return error_hint(error_errno(errno, "cannot read the kernel's BTF at " BTF_PATH),
				  "offcpu needs Linux 5.15 or later, built with "
				  "CONFIG_DEBUG_INFO_BTF=y, and /sys mounted.");
	*features = (struct features){
		.has_exit_tracepoint = tracepoint_arguments(btf, "btf_trace_sched_exit_tp"),
		.has_prev_state = tracepoint_arguments(btf, "btf_trace_sched_switch") >= 5,
		.allocates_anywhere =
			btf__find_by_name_kind(btf, "bpf_mem_alloc", BTF_KIND_STRUCT) > 0,
		.hardirq_mask = HARDIRQ_MASK,
		.types = btf,
	};
	probe_per_cpu(btf, features);
	return NULL;
}

void features_free(struct features *features)
{
	btf__free(take(features->types));
}

char *features_find_resume_symbol(void)
{
	if (access("/sys/bus/event_source/devices/kprobe", F_OK))
		return NULL;

	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], *found = NULL;

	while (symbols && !found && fgets(line, sizeof(line), symbols)) {
		char *name = strstr(line, " " RESUME_FUNCTION);

		if (name && strchr(".\n", name[strlen(" " RESUME_FUNCTION)]) &&
		    !strstr(name, ".cold"))
			found = xstrndup(name + 1, strcspn(name + 1, "\n"));
	}
	if (symbols)
		fclose(symbols);
	return found;
}

const char *resume_hook_name(enum resume_hook hook)
{
	static const char *const names[] = { "auto", "tracepoint", "kprobe", "none" };

	return names[hook];
}
