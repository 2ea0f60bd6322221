/*
 * Tells a thread that has hung from one that is slow. Reading a large file may take seconds, but it
 * uses CPU time throughout; a thread that waits for a dead mount or a held lock uses none.
 */
#pragma once

#include <pthread.h>

#include "base/common.h"

struct watchdog {
	clockid_t clock;
	uint64_t looked_ns;
	uint64_t cpu_ns;
	uint64_t done;
	uint64_t blocked_ns;  /* for how long it has had work, and has not run */
	uint64_t same_job_ns; /* for how long it has had work, and has finished none */
};

void watchdog_init(struct watchdog *watchdog, pthread_t thread);
/* Call it often, with the numbers of jobs that the thread has been given and has done. */
void watchdog_look(struct watchdog *watchdog, uint64_t now_ns, uint64_t given, uint64_t done);
/* True if it has not run for `patience_ns`, or has spent a minute on one job. */
bool watchdog_has_hung(const struct watchdog *watchdog, uint64_t patience_ns);
