/*
 * Unwind rules for the code that HotSpot generates. Compiled Java methods keep no frame pointer,
 * but the virtual machine records the size of each one's frame, which is read from the process.
 */
#pragma once

#include "runtimes/hotspot_layout.h"
#include "unwind/idioms.h"

struct hotspot;

/* NULL unless the process runs HotSpot. */
struct hotspot *hotspot_new(const struct mappings *mappings, pid_t pid);
void hotspot_free(struct hotspot *hotspot);

/* False, with the rule untouched, if the place is not in its code or cannot be read. */
bool hotspot_rule(const struct hotspot *hotspot, uint64_t address, bool is_caller,
		  const struct code_window *code, struct rule *rule);
