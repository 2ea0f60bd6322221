/* Where profiles are pushed, and the settings for reaching it. No message holds a secret. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct store {
	char *url;
	char *name;	/* for messages: the host and port, as a path or a query may be secret */
	bool is_ingest; /* Pyroscope's protocol, and not OTLP */
	uint64_t timeout_ms;
};

/* Free it even after an error. */
must_check struct error *store_init(struct store *store, const char *url);
void store_free(struct store *store);

struct store_secrets {
	VEC(char *) headers; /* "Name: value" */
	/* In PEM, or NULL. */
	char *authorities;
	char *certificate;
	char *key;
};

/* From the environment, and from a file of headers unless that is NULL. They are never freed. */
must_check struct error *store_read_secrets(struct store_secrets *secrets, const char *path);
/* Whether text from the store repeats a header's value. */
bool store_is_secret(const struct store_secrets *secrets, const char *text);
