/* One body of code: an ELF file, shared by all who map it, or one process's generated code. */
#pragma once

#include "base/common.h"

struct module;

/* Fixed once a call chain has named the module, so any thread may read it. */
struct module_info {
	const char *path;     /* as the first process to map it saw it */
	const char *build_id; /* in hex, or "" */
	bool generated;	      /* code that no file backs */
};

const struct module_info *module_info(const struct module *module);
