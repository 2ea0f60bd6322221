/* Every module, which one a new mapping belongs to, and when each is let go. */
#pragma once

#include "process/mappings.h"
#include "process/module.h"

#define MODULE_IDLE_NS (2 * NS_PER_S)

struct module_set {
	struct file_pool pool;
	VEC(struct member *) all;
	struct member *shared; /* those that other mappings can find, by key */
	VEC(struct known_file *) files;
	struct known_file *known; /* the newest of `files` for each device and inode */
	bool has_grown;		  /* since the last sweep */
	uint64_t last_id;
};

void module_set_init(struct module_set *modules, size_t descriptors, uint64_t bytes);
/* Frees the pool too, so every view must have been released. */
void module_set_free(struct module_set *modules);

struct mapping module_set_resolve(struct module_set *modules, struct file_view *view,
				  const struct mapping_info *info);
struct module *module_set_add_generated(struct module_set *modules);
/* Before a sweep, these say what processes still use. The module may be NULL. */
void module_set_mark(struct module *module);
void module_set_mark_mapping(const struct mapping *mapping);
/*
 * Lets go of what is neither marked nor held, and clears the marks. A file that could be run again
 * is first kept for MODULE_IDLE_NS, unless newer ones need its part of the budget.
 */
void module_set_sweep(struct module_set *modules, uint64_t now_ns);
