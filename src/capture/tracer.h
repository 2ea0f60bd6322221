/* Loads, attaches and steers the BPF programs. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "bpf/address.h"
#include "bpf/object.h"
#include "capture/features.h"
#include "target/target.h"

struct tracer_options {
	uint64_t threshold_ns;
	bool adaptive;
	uint32_t stack_bytes;
	bool whole_stacks; /* deeper ones go in parts, so stack_bytes is USER_STACK_INNER_BYTES */
	enum resume_hook resume_hook;
};

struct tracer;

/* No task is a target until the first scan. Free it even after an error. */
must_check struct error *tracer_open(const struct tracer_options *options,
				     const struct target *target, struct tracer **tracer);
void tracer_free(struct tracer *tracer);

enum resume_hook tracer_resume_hook(const struct tracer *tracer);
/* Both are memory shared with the kernel. */
volatile struct tracer_control *tracer_control(struct tracer *tracer);
volatile struct tracer_counters *tracer_counters(struct tracer *tracer);
int tracer_sample_filter(const struct tracer *tracer);
/* Whether the filter sends each sample's user stack, so that perf need not. */
bool tracer_copies_samples(const struct tracer *tracer);
/* Limits deep stacks to what a CPU's ring of this size can take. */
void tracer_fit_ring(struct tracer *tracer, size_t ring_bytes);

/* A new descriptor for tracer_describe, which any thread may use, even after tracer_free. */
int tracer_open_descriptions(const struct tracer *tracer);
/* Has the managed frames read in every process that runs the program. False if the map is full. */
bool tracer_describe(int descriptions, uint32_t program,
		     const struct managed_description *description);
/* Removes the descriptions of all programs but these. */
void tracer_keep_descriptions(int descriptions, const struct intern *programs);

/* As above, a new descriptor for tracer_name_address. */
int tracer_open_names(const struct tracer *tracer);
bool tracer_name_address(int names, struct address_query *query);

must_check struct error *tracer_set_output(struct tracer *tracer, int cpu, int fd);
/* Runs the task iterator, and replaces `reports` with its status and stacks records. */
must_check struct error *tracer_scan(struct tracer *tracer, struct buffer *reports);
/* Takes one of the exit records that did not fit in a ring. */
bool tracer_path(const struct tracer *tracer, uint64_t key, struct stored_path *path);
bool tracer_pop_spilled(struct tracer *tracer, struct exit_record *record);

struct switch_counts {
	uint64_t machine;
	uint64_t targets; /* only while control.count_switches is set */
};

struct switch_counts tracer_switches(const struct tracer *tracer);
/* How often the kernel has not run one of the programs when its hook fired. */
uint64_t tracer_skipped_runs(const struct tracer *tracer);
