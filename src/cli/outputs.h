/* The set of files that a command writes. */
#pragma once

#include "cli/destination.h"
#include "cli/options.h"
#include "export/formats.h"

struct output {
	const struct format *format;
	struct destination destination;
};

struct outputs {
	VEC(struct output) list;
	struct output *recording; /* the one that grows in place, or NULL */
};

/* Checks every format and path. Free them even after an error. */
must_check struct error *outputs_open(struct outputs *outputs, const struct options *options);
void outputs_free(struct outputs *outputs);

/* Makes a closed pipe or a file size limit an error to report. Not before forking a command. */
void outputs_ignore_signals(void);

/* The file to record into: the .data output, or else one without a name. */
must_check struct error *outputs_create_spool(const struct outputs *outputs, int *fd);

/* Writes all that it can, and the summary to stderr. Returns the first error. */
must_check struct error *outputs_write(const struct outputs *outputs,
				       const struct recording *recording, const struct view *view);
