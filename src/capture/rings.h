/*
 * The open events and their rings. The owner's thread takes messages at its own pace, and a second
 * thread empties any ring that fills up meanwhile.
 */
#pragma once

#include "capture/merge.h"
#include "capture/plan.h"

struct rings;

struct ring_setup {
	size_t cpu_ring_bytes;
	size_t thread_ring_bytes;
	int filter; /* the BPF program for sampling events */
	bool filter_copies_stacks;
	uint32_t generation;
	uint32_t halvings;
};

struct ring_losses {
	uint64_t lost;
	uint64_t throttles;
};

/* Stops emptying the rings while `backlog_bytes` wait to be taken. */
must_check struct error *rings_new(size_t backlog_bytes, struct rings **rings);
void rings_free(struct rings *rings);

/*
 * Opens and enables the events by their plan, sharing the rings that exist. It skips threads and
 * CPUs that have gone. The error's code is ENOBUFS when locked memory ran out.
 */
must_check struct error *rings_open(struct rings *rings, const event_list *events,
				    const struct ring_setup *setup);
/* Each of these first empties the rings concerned. */
void rings_close(struct rings *rings, struct ring_key key);
void rings_close_sampling(struct rings *rings);

size_t rings_count(const struct rings *rings);
bool rings_have(struct rings *rings, struct ring_key key);
/* The descriptor of the bpf-output event on a CPU, or -1. */
int rings_output(struct rings *rings, int cpu);
/* Adds the threads that have a ring of their own. */
void rings_list_threads(struct rings *rings, pid_list *tids);

/* Empties every ring, and moves all messages so far into `merge`. */
void rings_take(struct rings *rings, struct merge *merge);
/* `thorough` also asks each event, for losses that no later record has reported. */
struct ring_losses rings_losses(struct rings *rings, bool thorough);
/* See merge_warm. */
void rings_warm(struct rings *rings, size_t bytes);
