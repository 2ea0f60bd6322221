/* One body of code: an ELF file, shared by all who map it, or one process's generated code. */
#pragma once

#include <stdatomic.h>

#include "process/file_rules.h"
#include "process/mapped_file.h"
#include "symbols/file_names.h"

/* Fixed, so any thread may read it. */
struct module_info {
	uint64_t id;	      /* never used again, unlike a freed module's address */
	const char *path;     /* as the first process to map it saw it */
	const char *build_id; /* in hex, or "" */
	bool generated;	      /* code that no file backs */
};

/*
 * Outside this folder, use the functions. Unless one says otherwise, it is for the unwinding
 * thread.
 */
struct module {
	struct module_info info;
	atomic_size_t holds;
	struct file_pool *pool;
	_Atomic uint64_t charged_bytes;

	/* NULL unless it is an ELF file that is known to be the mapped one. */
	struct mapped_file *source;
	struct file file; /* `source`, as readers see it */
	struct image image;
	struct file_names names; /* the naming thread's */
	struct file_rules rules;
	bool was_offered;		/* to the runtimes */
	const struct runtime *claimant; /* the one that lives in it, or NULL */

	struct runtimes runtimes; /* those that generated the code */
	bool abandoned;		  /* their process has gone, so no more names will come */
};

/* A place in code. Equal places have equal names. */
struct code_place {
	struct module *module; /* NULL: outside every mapping */
	/*
	 * In a file, the address that its own symbols use. A caller's is one less than the return
	 * address, so that it lies inside the call.
	 */
	uint64_t address;
	uint64_t version;    /* tells apart generated functions that used one address in turn */
	bool is_interpreter; /* here it is a runtime's machinery, between two of its frames */
	bool is_gap;	     /* has no module, and stands for native frames that were not reached */
	bool is_data;	     /* the place of a lock, and not of code */
};

void module_init(struct module *module, struct file_pool *pool, uint64_t id, const char *path);
/* Makes it the module of an ELF file. Shares the file, and takes over the image. */
void module_attach(struct module *module, struct mapped_file *source, const struct image *image);
/* Reads from another file with the same contents from now on. Nobody may hold the module. */
void module_replace_source(struct module *module, struct mapped_file *source);
void module_destroy(struct module *module);

/* Counts bytes against the budget until the module is destroyed. Any thread may call this. */
bool module_charge(struct module *module, uint64_t bytes, enum file_need need);
uint64_t module_bytes(const struct module *module);

const struct module_info *module_info(const struct module *module);

/* Keeps a module, and the names that it gave, past its last process. Both ignore NULL. */
void module_hold(struct module *module);
/* Any thread may call this. */
void module_release(struct module *module);

/*
 * As file_names_find or file_names_find_lock, for code that is not generated. For the naming
 * thread, on a held module.
 */
uint64_t module_name(const struct code_place *place, struct source_names *found);

/* Reads the names that have been published for generated code since the last call. */
void module_refresh_generated(struct module *module);
/* Adds none if the generated code has no name yet. The texts hold until the next call. */
void module_name_generated(const struct code_place *place, struct source_names *names);
