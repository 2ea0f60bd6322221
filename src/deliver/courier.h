/* A child process without privileges, which alone holds the credentials and talks to the store. */
#pragma once

#include <sys/types.h>

#include "deliver/http.h"

struct courier {
	pid_t pid; /* or 0 */
	int socket;
};

/* It forks, so no other thread may be running. Stop it even after an error. */
must_check struct error *courier_start(struct courier *courier, const struct store *store,
				       const char *headers_path);
/* Waits for the store's answer. */
struct post_reply courier_post(const struct courier *courier, const char *query,
			       const struct buffer *body);
/* Makes a courier_post on another thread return. */
void courier_interrupt(const struct courier *courier);
void courier_stop(struct courier *courier);
