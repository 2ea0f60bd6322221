/* The runtimes found in one file or process. Each call goes to those that answer it, in turn. */
#pragma once

#include "runtimes/runtime.h"

/* A zeroed set is empty. */
struct runtimes {
	VEC(struct found_runtime {
		const struct runtime *runtime;
		void *state;
	}) found;
};

/* See struct runtime for what these mean. Detection skips the runtimes already found. */
void runtimes_detect_in_file(struct runtimes *set, struct file *file, const struct image *image,
			     int fd);
void runtimes_detect_in_process(struct runtimes *set, struct runtime_host *host);
/* The runtime, found yet or not, that lives in the file; or NULL. */
const struct runtime *runtimes_claim_file(const char *path, struct file *file,
					  const struct image *image);
/* The first description that any of them gives, with its tag. */
bool runtimes_describe(struct runtimes *set, struct managed_description *description);
bool runtimes_describe_file(const struct loaded_file *program,
			    struct managed_description *description);
struct managed_stack *runtimes_read_waiting(struct runtimes *set,
					    const struct user_snapshot *snapshot);
void runtimes_leave(struct runtimes *set);
void runtimes_free(struct runtimes *set);

bool runtimes_rule(struct runtimes *set, uint64_t address, bool is_caller,
		   const struct code_window *code, struct rule *rule);
bool runtimes_omit_frame_pointers(const struct runtimes *set);

/* Whether any runtime, found yet or not, would want the file. */
bool runtimes_want_file(const char *path);
void runtimes_use_file(struct runtimes *set, const char *path, int fd);

void runtimes_expand(struct runtimes *set, const struct user_snapshot *snapshot,
		     struct merged_stack *stack);
bool runtimes_poll_tasks(struct runtimes *set, const struct task_walker *walker,
			 struct task_poll *poll);
/* The first note that any of them has, or NULL. */
const char *runtimes_note(struct runtimes *set);
/* A version tells both the runtime and its function. It is 0 for a frame without a function. */
uint64_t runtimes_version(const struct runtimes *set, const struct merged_frame *frame);
void runtimes_refresh(struct runtimes *set);
void runtimes_name(struct runtimes *set, uint64_t address, uint64_t version,
		   struct source_names *names);
