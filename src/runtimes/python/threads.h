/* Reads the frames of a thread that is still waiting, for which BPF has taken no sample. */
#pragma once

#include "runtimes/python/memory.h"

/* The interpreters' lists of threads, as last read. A zeroed one is empty. */
struct python_threads {
	VEC(struct python_thread {
		uint64_t id;
		uint64_t state;
	}) all;
	uint64_t read_ns;
};

/*
 * What BPF would have given for the thread, for the caller to free; or NULL if it runs no Python.
 * `now_ns` tells whether the lists must be read again.
 */
struct managed_stack *python_threads_walk(struct python_threads *threads,
					  const struct python_memory *memory,
					  uint64_t thread_pointer, uint64_t now_ns);
