/*
 * Tells since when no address can have changed hands. A method that is in use is freed only by a
 * later collection of the old generation, or before Java 20 by the sweeper of compiled code.
 */
#pragma once

#include "runtimes/hotspot/vm.h"

#define REUSE_COUNTERS 7

/* Zeroed, it has yet to look. Times are on the samples' clock. */
struct reuse {
	uint64_t looked_ns;
	uint64_t collections, collected_ns; /* those that can free, and when the last began */
	uint64_t unloads, unloaded_ns;	    /* the collections that did free a class, or more */
	uint64_t unloaded_classes;
	uint64_t compiles, compiled_ns;
	uint64_t counters[REUSE_COUNTERS]; /* their addresses, or 0 */
	uint64_t next_entry;
	uint32_t entries_seen;
};

/* Changes nothing if the process has exited, and then gives false. */
bool reuse_look(struct reuse *reuse, struct vm *vm);
/* Looks. A sample from this time on was in the very code that has just been read. */
uint64_t reuse_code_since_ns(struct reuse *reuse, struct vm *vm);
