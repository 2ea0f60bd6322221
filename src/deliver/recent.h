/* The last seconds of a run, read from its recordings while they grow. */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "base/error.h"
#include "profile/view.h"

#define RECENT_NS (5 * NS_PER_S)
#define RECENT_PERIODS 8

/* One thread may add periods while another reads. */
struct recent {
	const struct view *view;
	pthread_mutex_t lock;
	struct recent_period {
		int fd;
		uint64_t start_ns;
	} periods[RECENT_PERIODS]; /* oldest first */
	size_t count;
};

void recent_init(struct recent *recent, const struct view *view);
void recent_free(struct recent *recent);
/* A period begins, and is recorded into `fd`, which stays the caller's. */
void recent_add(struct recent *recent, int fd, uint64_t start_ns);
/* A number that changes when more has been recorded. */
uint64_t recent_version(struct recent *recent);
/* Writes the summary of the last RECENT_NS, or nothing if nothing has been recorded yet. */
must_check struct error *recent_write(struct recent *recent, FILE *out, size_t columns,
				      size_t rows);
