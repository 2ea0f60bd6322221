/* Fetches debug files from the servers in DEBUGINFOD_URLS. One thread uses a client. */
#pragma once

#include "base/common.h"

/* A zeroed one is ready, and costs nothing until it has a server to ask. */
struct debuginfod {
	void *library;
	void *client;
	uint64_t spent_ns;
	bool given_up;
};

/* The path of the file in the user's cache, for the caller to free, or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, const char *build_id);
void debuginfod_free(struct debuginfod *servers);
