/* What the files behind spaces.h share. No other file includes this. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "process/generated_rules.h"
#include "process/host.h"
#include "process/module_set.h"
#include "process/proc_maps.h"
#include "unwind/walk.h"

struct process {
	pid_t pid;
	struct file_view view;
	struct mappings mappings;
	struct generated_rules generated_rules;
	struct host host;
	struct task_poll tasks; /* the latest */
	uint64_t next_detect_ns;
	uint32_t program; /* 0 until it is known */
	uint32_t tag;	  /* of its runtime's description, or 0 */
	bool is_refused;  /* that description is, so far */
	bool distrusted;
	uint64_t next_reload_ns;
	uint64_t next_comparison_ns;
	uint64_t next_search_ns;
	uint64_t search_pause_ns;
	UT_hash_handle hh;
};

struct spaces {
	struct process *processes;
	struct module_set modules;
	struct copies copies;
	uint64_t aged_ns; /* when `copies` last were */
	bool (*describe)(void *context, uint32_t program, const struct managed_description *);
	void *describe_context;
	struct walked_stack walked;
	struct merged_stack merged;
	uint64_t trimmed_ns;
	uint64_t next_reload_ns;
};

struct process *spaces_find_process(struct spaces *spaces, pid_t pid);
struct process *spaces_add_process(struct spaces *spaces, pid_t pid);
void spaces_remove_process(struct spaces *spaces, pid_t pid);

/* For a process with generated code or a runtime's file. The time is 0 if no sample gives one. */
struct runtimes *spaces_runtimes_of(struct spaces *spaces, struct process *process,
				    uint64_t time_ns);

/* For a mapping with comparisons left, which this may replace: is it a file's text by now? */
void spaces_compare_again(struct spaces *spaces, struct process *process,
			  const struct mapping *mapping, uint64_t time_ns);

/* Until its turn comes, a process keeps its mappings, and searches add those that it misses. */
void spaces_reload_in_turn(struct spaces *spaces, struct process *process);

/*
 * True only if the address had no mapping, and now has one. /proc is ahead of the records, perhaps
 * by an exec, so no other mapping is taken from it.
 */
bool spaces_search_for(struct spaces *spaces, struct process *process, uint64_t address,
		       uint64_t time_ns);
