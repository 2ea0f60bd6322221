/* The set of files that a command writes. */
#pragma once

#include "cli/options.h"
#include "deliver/destination.h"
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

/* Below, a `stamp` goes before each name's ending, under --every. It is NULL otherwise. */

/* The file to record into: the .data output, or else one without a name. */
must_check struct error *outputs_create_spool(const struct outputs *outputs, const char *stamp,
					      int *fd);

/* These write all that they can, and a summary to stderr. They return the first error. */
must_check struct error *outputs_write(const struct outputs *outputs,
				       const struct recording *recording, const struct view *view,
				       const char *stamp);
must_check struct error *outputs_write_comparison(const struct outputs *outputs,
						  const struct comparison *comparison);
