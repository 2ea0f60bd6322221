/* Where threads waited, on what, and because of whom. They point into the recording. */
#pragma once

#include "analysis/task_sites.h"
#include "analysis/trail.h"
#include "profile/reason.h"

/* Bucket i holds the waits from 2^i up to 2^(i+1) ns. */
#define HISTOGRAM_BUCKETS 48
/* Of each of these, only so many of the largest are described. */
#define MAX_SITES 500
#define MAX_RUNNING_SITES 50
#define MAX_SITE_OBJECTS 10
#define MAX_OBJECTS 100
#define MAX_CAUSES 8
#define MAX_STALLS 50
#define MAX_CHAIN 4

/* All the objects of one kind and name. */
struct object_total {
	uint32_t object; /* one of them */
	double ns;
	double waits;
};

struct object_totals {
	VEC(struct object_total) largest; /* most time first */
	size_t count;			  /* with those that are not listed */
};

/* What a thread did, or waited for, where the backward walk ended. */
struct cause {
	uint32_t group;
	enum reason reason;
	struct route stack;
	uint32_t object;
	double share;
	bool is_self; /* the very wait that is explained, since no profiled thread ended it */
};

struct causes {
	VEC(struct cause) largest; /* first. Their shares add up to at most 1. */
	bool estimated;
};

/* The waits of one group of threads, for one reason, on one call path. */
struct site {
	uint32_t group;
	size_t threads;
	double threads_ns; /* all the time of the threads that were here; at least `ns` */
	enum reason reason;
	bool idle;
	enum evidence why;
	bool lock;
	bool blocks_loop; /* an event loop serves nobody meanwhile */
	bool harmless;	  /* a plain sleep that holds up no thread, nor the launched command */
	/* Some of its waits were sampled, so its count and quantiles are estimates. */
	bool estimated;
	double ns;
	double held_up_ns; /* the waiting of others, and the critical path, that it is blamed for */
	double waits;
	uint64_t median_ns;
	uint64_t p99_ns;
	uint64_t max_ns; /* of those that were kept, within the recording */
	double histogram[HISTOGRAM_BUCKETS];
	struct route stack;
	struct object_totals objects;
	struct causes causes; /* none for idle sites, nor for running ones */
	struct holder holder; /* during the longest wait for which one is known */
	const char *waker;    /* who ended most of its time: a name, or "[irq:block]"; or NULL */
	struct route waker_stack;
	double waker_share;
	/* What the waker mostly did meanwhile, then that one's waker, and so on. */
	struct chain_link {
		uint32_t group;
		enum reason reason;
		struct route stack;
		double share; /* of the waiting at the link before */
	} chain[MAX_CHAIN];
	size_t chain_length;
};

struct wait_edge {
	uint32_t waiter; /* a group */
	const char *waker;
	double ns;
};

/* One long wait or, with REASON_NONE, one long spell from a wake-up to the next block. */
struct stall {
	int64_t start_ns; /* on the timeline */
	int64_t length_ns;
	int64_t usual_ns; /* the median of its site's waits, or of its thread's spells */
	uint32_t thread;
	uint32_t name; /* the thread's, at the time */
	uint32_t site; /* equal for stalls of one kind, and of no other use */
	enum reason reason;
	struct route stack;
	uint32_t object;
	struct causes causes;
	bool blocks_loop;
};

/* A thread that was waiting for a lock when the recording ended. */
struct blocked {
	uint32_t thread;
	struct route stack;
	uint32_t object;
	struct holder holder;
	int64_t ns;
};

struct deadlock {
	VEC(struct blocked) cycle; /* each waits for the next, and the last for the first */
	size_t bystanders;	   /* other threads that wait for one of these */
};

/* Threads that were waiting for a lock when the recording ended, and had been for most of it. */
struct stuck {
	uint32_t group;
	size_t threads;
	bool throughout;
	bool deadlocked;   /* all of them are in a deadlock, or behind one */
	bool holder_ended; /* it exited with the lock held */
	int64_t ns;	   /* the shortest of their waits */
	struct route stack;
	uint32_t object; /* of the first of them, as is the holder */
	struct holder holder;
};

/* One process's part in the critical path. */
struct path_step {
	uint32_t thread; /* its first, under the last program that it ran */
	double ns;
	int64_t start_ns; /* when the path first enters it, and last leaves it */
	int64_t end_ns;
	struct causes causes; /* what it did on the path. Only the largest steps have them. */
	bool runs_tasks;      /* the walk cannot follow its goroutines, so it has no causes */
};

struct critical_path {
	VEC(struct path_step) steps; /* most time first; none if there is no path */
	int64_t elapsed_ns;	     /* their sum */
	double busy_cpus;	     /* all threads' running time, over the elapsed time */
	bool estimated;
};

struct reason_total {
	double ns;
	double idle_ns;
	double waits;
};

struct findings {
	/*
	 * The names of the groups of threads. A * stands for a number in which their names differ.
	 */
	struct intern groups;
	VEC(struct site) sites;	  /* most time first, as in the lists below */
	VEC(struct site) running; /* by the innermost function of the program's own */
	VEC(struct wait_edge) edges;
	VEC(struct stuck) stuck;
	VEC(struct stall) stalls;
	VEC(struct deadlock) deadlocks;
	struct object_totals objects; /* of the waits that are not idle */
	struct critical_path path;
	struct task_findings tasks;
	size_t site_count; /* with those that are not described */
	struct reason_total reasons[REASON_COUNT];
	double waiting_ns; /* not running, and not idle */
};

static inline const char *findings_group(const struct findings *findings, uint32_t group)
{
	return intern_text(&findings->groups, group);
}

void findings_free(struct findings *findings);
