/* Unwind rules for one process's generated code, which is read from the live process. */
#pragma once

#include "base/hash.h"
#include "runtimes/hotspot.h"

/* Zeroed, it reads nothing and leaves everything to frame pointers. */
struct generated_rules {
	pid_t pid;
	struct hotspot *hotspot;
	uint64_t next_probe_ns;
	struct generated_rule *known;
};

/* The rule holds until the next call. */
const struct rule *generated_rules_find(struct generated_rules *rules,
					const struct mappings *mappings, uint64_t address,
					bool is_caller, uint64_t time_ns);
void generated_rules_free(struct generated_rules *rules);
