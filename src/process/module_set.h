/* Every module of a recording, and which one a new mapping belongs to. */
#pragma once

#include "process/mappings.h"
#include "process/module.h"

struct module_set {
	struct file_pool *pool;
	VEC(struct member *) all;
	struct member *shared; /* those that other mappings can find, by key */
	struct known_file *known;
	uint64_t last_id;
};

void module_set_init(struct module_set *modules, size_t descriptors);
/* Frees the pool too, so every view must have been released. */
void module_set_free(struct module_set *modules);

struct mapping module_set_resolve(struct module_set *modules, struct file_view *view,
			       const struct mapping_info *info);
struct module *module_set_add_generated(struct module_set *modules);
/* Says that a process still uses the module, which may be NULL. */
void module_set_mark(struct module *module);
/* Frees the modules that are neither marked nor held, and clears the marks. */
void module_set_sweep(struct module_set *modules);
