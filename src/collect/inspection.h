/*
 * The inspector's work: everything that reads a target's files or memory, and so may block for
 * ever. Other such work belongs here too, as a new request in mail.h.
 */
#pragma once

#include "collect/mail.h"
#include "process/namer.h"

struct inspection;

/*
 * Takes over the namer, and the descriptor for tracer_describe. At most `descriptors` of the
 * target's files are held open.
 */
struct inspection *inspection_new(struct namer *namer, size_t descriptors, int descriptions);
void inspection_free(struct inspection *inspection);

/* Handles one request, and adds its answers, if it has any. */
void inspection_handle(struct inspection *inspection, const struct letter *request,
		       struct buffer *answers);
