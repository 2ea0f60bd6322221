/* Unwind rules for one process's generated code, which is read from the live process. */
#pragma once

#include "runtimes/runtimes.h"

/* A zeroed one is empty. */
struct generated_rules {
	struct generated_rule *known;
	struct decoder *decoder;
};

/* The rule holds until the next call. */
const struct rule *generated_rules_find(struct generated_rules *rules, struct runtimes *runtimes,
					const struct runtime_host *host, uint64_t address,
					bool is_caller, uint64_t time_ns);
/* Leaves it empty. */
void generated_rules_free(struct generated_rules *rules);
