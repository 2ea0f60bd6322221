/* Captures a target: the BPF tracer, the sampling events, and their records in time order. */
#pragma once

#include "capture/cut.h"
#include "capture/sampler.h"

struct capture_options {
	struct tracer_options tracer;
	struct sampler_options sampler;
	bool watched; /* the recording is read as it grows, so its open waits need stacks soon */
};

enum cut_kind {
	CUT_OPENING, /* before the first period */
	CUT_PASSING, /* with the stacks of long waits, each given once */
	/* With the stacks of all open waits, which are all kept until capture_resume. */
	CUT_CLOSING,
};

/* Since the start. */
struct capture_losses {
	uint64_t records;
	uint64_t samples; /* the part of `records` that the BPF programs did not write */
	uint64_t throttles;
	uint64_t untracked_threads;
	uint64_t skipped_hooks;
	uint64_t unseen_wakeups;
	uint64_t skipped_children;
	uint64_t overflow_threads;
	uint64_t overflow_ns[STATE_COUNT];
};

struct capture;

/* On success, capture is live. Free it even after an error. */
must_check struct error *capture_open(const struct capture_options *options,
				      const struct target *target, struct capture **capture);
void capture_free(struct capture *capture);

/* The clock of every record. */
uint64_t capture_now_ns(const struct capture *capture);
const struct sampler_options *capture_sampler(const struct capture *capture);
enum resume_hook capture_resume_hook(const struct capture *capture);
size_t capture_ring_bytes(const struct capture *capture);
/*
 * How much memory each queue of records should keep ready: none, unless many CPUs may be busy. A
 * virtual machine can supply new pages more slowly than records then come, so a queue that had to
 * grow after a brief delay would never catch up.
 */
size_t capture_warm_bytes(const struct capture *capture);
/* The path that an object_record refers to. False if newer ones have pushed it out. */
bool capture_path(const struct capture *capture, uint64_t key, struct stored_path *path);
/* See tracer_open_descriptions. */
int capture_open_descriptions(const struct capture *capture);
/* See tracer_open_names. */
int capture_open_names(const struct capture *capture);

/* Shows a warning for each known bug of the kernel that this capture is exposed to. */
void capture_each_warning(const struct capture *capture, void (*show)(const char *warning));

/* Delivers, in time order, what has settled in every ring. Returns the time that it reached. */
uint64_t capture_read(struct capture *capture, message_handler *handler, void *context);
/* Delivers everything up to a time that has passed. */
void capture_read_until(struct capture *capture, uint64_t until_ns, message_handler *handler,
			void *context);
/* Shows what has not been delivered yet, and keeps it. */
void capture_peek(struct capture *capture, message_handler *handler, void *context);

/* Cuts at `when_ns`, waiting for it, or else as soon as possible. */
must_check struct error *capture_cut(struct capture *capture, enum cut_kind kind, uint64_t when_ns,
				     struct cut *cut);
void capture_resume(struct capture *capture);

/* Adapts the events to what has changed. Call it at least every capture_tick_ns. */
must_check struct error *capture_tend(struct capture *capture);
uint64_t capture_tick_ns(const struct capture *capture);
/* Says whether records can wait to be read. If so, the tick may grow. */
void capture_set_settled(struct capture *capture, bool settled);
/* How much of the room for unread records was taken at the last read, from 0 to 1. */
double capture_fullness(const struct capture *capture);
/* Halves the rates of on-CPU samples and, unless the threshold is fixed, of kept waits so often. */
must_check struct error *capture_set_halvings(struct capture *capture, uint32_t halvings);
/* True when tasks have moved in or out of the cgroup, which only a cut can follow. */
bool capture_wants_cut(struct capture *capture);
/* True once every thread that the user named has exited. */
bool capture_targets_gone(struct capture *capture);
struct capture_losses capture_losses(struct capture *capture, bool thorough);
