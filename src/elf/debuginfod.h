/* Fetches debug files from the servers in DEBUGINFOD_URLS. One thread uses a client. */
#pragma once

#include "base/common.h"

/* A zeroed one is ready, and costs nothing until it has a server to ask. */
struct debuginfod {
	void *library;
	void *client;
	uint64_t spent_ns;
	uint64_t spent_stopping_ns; /* the part of that after debuginfod_hurry */
	bool given_up;
};

/* The path of the file in the user's cache, for the caller to free, or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, const char *build_id);
void debuginfod_free(struct debuginfod *servers);

/* Any thread may call the rest, which are about all clients. */

/* Leaves about a second for downloads, because the user has asked offcpu to stop. */
void debuginfod_hurry(void);
bool debuginfod_is_downloading(void);
/* True if a hurried download is about to end. Left behind, it would leave a part in the cache. */
bool debuginfod_is_ending(void);
