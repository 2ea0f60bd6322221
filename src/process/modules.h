/* Every module of a recording, and which one a new mapping belongs to. */
#pragma once

#include "base/hash.h"
#include "process/file.h"
#include "process/mappings.h"
#include "runtimes/jit.h"
#include "symbols/names.h"
#include "unwind/rules.h"

struct module {
	/* Fixed, so any thread may read them. */
	struct module_info info;
	struct file *file; /* NULL unless it is an ELF file that is known to be the mapped one */
	struct image image;

	struct names names; /* the namer's */

	struct jit *jit; /* NULL unless the code is generated */
	struct rules rules;
	bool in_use; /* for modules_sweep */
	char *key;   /* NULL unless it can be found in `shared` */
	UT_hash_handle hh;
};

struct modules {
	struct file_pool *pool;
	VEC(struct module *) all;
	struct module *shared;
	struct known_file *known;
};

void modules_init(struct modules *modules, size_t descriptors);
/* Frees the pool too, so every view must have been released. */
void modules_free(struct modules *modules);

struct mapping modules_resolve(struct modules *modules, struct file_view *view,
			       const struct mapping_info *info);
struct module *modules_add_generated(struct modules *modules);
/* Frees the modules that are not marked `in_use`, and clears the marks. */
void modules_sweep(struct modules *modules);
