/* Where goroutines waited. All of it is estimated from polls, and none is any thread's time. */
#pragma once

#include "analysis/task_idle.h"
#include "analysis/trail.h"
#include "profile/view.h"

#define MAX_TASK_SITES 500

/* The goroutines of the processes of one name that wait for one reason, on one call path. */
struct task_site {
	uint32_t process; /* a string, as is the next */
	uint32_t reason;
	enum task_wait wait;
	enum thread_state state;
	bool idle;
	enum evidence why;
	double ns;
	uint64_t most; /* at one poll of one process */
	double seen;   /* its counts at all polls, added up */
	double arrived;
	uint32_t object;    /* if nearly all of its time is on one */
	struct route stack; /* from the library's function that the program called */
	struct route creator;
};

struct task_findings {
	VEC(struct task_site) sites; /* most time first */
	size_t site_count;	     /* with those that are not described */
	size_t processes;
	uint64_t most;
	double ns;
	double idle_ns;	  /* a part of `ns` */
	double hidden_ns; /* idle, and left out */
};

/* Finds none under a view that only threads can answer. Free the sites even after an error. */
must_check struct error *task_sites_find(const struct profile *profile,
					 const struct task_judge *judge, const struct view *view,
					 struct task_findings *findings);
