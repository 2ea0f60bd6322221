/* Where each thread waits, how much, and who ends those waits: one pass over the samples. */
#pragma once

#include "analysis/cast.h"
#include "analysis/clues.h"

/* The waits of one group of threads under one call path. */
struct haunt {
	uint32_t stack; /* of one of them */
	uint32_t threads;
	double ns;
	double life_ns;	 /* of those threads */
	double woken_ns; /* ended by a profiled thread */
	double held_ns;	 /* of that, while a thread that also queues here kept them waiting */
	double fed_ns;	 /* of woken_ns, ended from within their own process or from its parent */
	double for_work_ns; /* of a kind that a thread's home can be */
	int64_t longest_woken_ns;
	bool mutex;
	bool takes_work; /* from a queue or a listener, keeping any lock that the thread has */
	bool revisited;
	bool occupied; /* at the end */
	bool shared;   /* two threads waited on one futex at once */
};

/* One thread's part in a haunt. */
struct visit {
	uint32_t haunt;
	uint32_t thread;
	bool waited;	     /* or else it has only woken those who did */
	bool inside_work;    /* this and the next are for homes_find to set */
	bool behind_taker;   /* its lock is taken in the function in which a fellow takes work */
	int64_t supplied_ns; /* when an outsider began the chain of wake-ups that last reached it */
	double held_ns; /* others' waiting that counts as held if this thread ever waits here */
};

struct habits {
	const struct recording *recording;
	struct cast cast;
	uint64_t *paths; /* by stack: a hash of its user frames, which is the same in every part */
	VEC(struct haunt) haunts;
	VEC(struct visit) visits;
	struct intern visit_keys;
};

must_check struct error *habits_learn(struct habits *habits, const struct clue_source *source);
void habits_free(struct habits *habits);

/* NULL for a wait that cannot be for work, or that came after the limit. */
const struct visit *habits_visit(const struct habits *habits, const struct sample *wait);

/* Like the path of the stack, but the same for every call that its innermost function makes. */
uint64_t habits_function_path(const struct habits *habits, uint32_t stack);

/* True if those who wait here mostly wait for one another. */
bool haunt_is_scarce(const struct haunt *haunt);
