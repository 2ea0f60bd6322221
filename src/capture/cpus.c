#include "capture/cpus.h"

#include <errno.h>
#include <glob.h>

#include "base/io.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"

bool cpus_parse(const char *text, cpu_list *cpus)
{
	cpus->count = 0;
	while (*text && *text != '\n') {
		char *end;
		long first = strtol(text, &end, 10), last = first;

		if (end == text)
			return false;
		if (*end == '-')
			last = strtol(end + 1, &end, 10);
		if (first < 0 || last < first || last >= CPUS_MAX)
			return false;
		for (long cpu = first; cpu <= last; cpu++)
			vec_push(cpus, (int)cpu);
		text = *end == ',' ? end + 1 : end;
	}
	return true;
}

bool cpus_contain(const cpu_list *cpus, int cpu)
{
	vec_each(member, cpus)
		if (*member == cpu)
			return true;
	return false;
}

struct error *cpus_read_online(cpu_list *online)
{
	autofree char *text = io_read_kernel_text(ONLINE_PATH);

	if (!text && errno == EMFILE)
		return error_hint(error_errno(errno, "cannot read the list of CPUs"),
				  "Raise the limit on descriptors (ulimit -n).");
	if (!text || !cpus_parse(text, online) || !online->count)
		return error_hint(error_new("cannot read the list of CPUs from " ONLINE_PATH),
				  "Mount sysfs: mount -t sysfs sysfs /sys.");
	return NULL;
}

static void forget_core_types(struct topology *topology)
{
	vec_each(type, &topology->core_types)
		vec_free(&type->cpus);
	vec_free(&topology->core_types);
}

/* Only the PMUs of cores have a file named "cpus"; the others have "cpumask". */
static void read_core_types(struct topology *topology)
{
	glob_t found;

	if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		autofree char *cpus = io_read_kernel_text("%s", path);
		autofree char *type_path =
			xasprintf("%.*stype", (int)(strlen(path) - strlen("cpus")), path);
		struct core_type type = { .pmu = (uint32_t)io_read_kernel_number(type_path, 0) };

		if (cpus && type.pmu && cpus_parse(cpus, &type.cpus))
			vec_push(&topology->core_types, type);
		else
			vec_free(&type.cpus);
	}
	globfree(&found);
}

struct error *topology_read(struct topology *topology)
{
	forget_core_types(topology);
	read_core_types(topology);
	if (topology->core_types.count < 2)
		forget_core_types(topology);
	return cpus_read_online(&topology->online);
}

void topology_free(struct topology *topology)
{
	forget_core_types(topology);
	vec_free(&topology->online);
}
