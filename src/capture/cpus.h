/* Sets of CPUs, and the kinds of core that a machine has. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define CPUS_MAX 8192

/* In ascending order. */
typedef VEC(int) cpu_list;

/* A hybrid machine has one PMU for each kind of core, and each counts on its own CPUs only. */
struct core_type {
	uint32_t pmu;
	cpu_list cpus;
};

struct topology {
	cpu_list online;
	VEC(struct core_type) core_types; /* none unless there are several */
};

/* Parses the kernel's form, such as "0-3,8". */
bool cpus_parse(const char *text, cpu_list *cpus);
bool cpus_contain(const cpu_list *cpus, int cpu);

must_check struct error *cpus_read_online(cpu_list *online);
must_check struct error *topology_read(struct topology *topology);
void topology_free(struct topology *topology);
