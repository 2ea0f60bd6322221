/* Walks a copied stack. It only follows rules: files and processes are not its concern. */
#pragma once

#include "process/mappings.h"
#include "process/spaces.h"

/*
 * Replaces the chain's contents. Mappings without a module belong to `generated`. Returns the
 * address outside every mapping at which the walk stopped, or 0.
 */
uint64_t walk_stack(const struct mappings *mappings, struct module *generated,
		    const struct user_snapshot *snapshot, struct call_chain *chain);
