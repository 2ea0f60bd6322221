/* Posts to a store through libcurl, which is loaded only here. It runs in the courier's process. */
#pragma once

#include "base/buffer.h"
#include "deliver/store.h"

enum post_outcome {
	POST_REFUSED, /* sending it again would not help */
	POST_TRY_AGAIN,
	POST_ACCEPTED,
};

struct post_reply {
	uint32_t outcome;
	uint32_t retry_after_s; /* or 0 */
	char reason[320];
};

struct http;

/* Both arguments must outlive the result, which lasts as long as the process. */
must_check struct error *http_open(struct http **http, const struct store *store,
				   const struct store_secrets *secrets);
/* The body is gzipped. The query is added to the store's URL. */
struct post_reply http_post(struct http *http, const char *query, const struct buffer *body);
