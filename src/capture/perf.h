/* perf_event_open, and what its errors mean. */
#pragma once

#include "capture/event.h"

/* Returns a descriptor, which may be 0, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
/* Says why an event could not be opened, and what to do. */
must_check struct error *perf_explain(int code, const struct event *event);
/* Records that did not fit in the ring, reported or not. 0 before Linux 6.0. */
uint64_t perf_read_lost(int fd);

/* Adds how to get the privileges that offcpu needs. */
must_check struct error *perf_privilege_hint(struct error *error);
