/* A request to Pyroscope's /ingest. */
#pragma once

#include "export/upload.h"

/* A pprof profile, not yet compressed. */
void ingest_encode(struct buffer *body, const struct upload *upload);
/* The URL's query, which holds the labels. The caller frees it. */
char *ingest_query(const struct upload *upload);
