/* The set of files that a command writes. */
#pragma once

#include "deliver/destination.h"
#include "deliver/push.h"
#include "export/formats.h"

/* What the outputs are made from, which decides the default names and the formats allowed. */
enum output_source {
	SOURCE_RUN,
	SOURCE_RECORDINGS,
	SOURCE_COMPARISON,
};

typedef VEC(const char *) path_list;

/* The outputs that the user asked for. The strings must outlive the outputs. */
struct output_request {
	enum output_source source;
	path_list paths;    /* none: the defaults */
	const char *format; /* for paths whose ending names no format; or NULL */
	bool only_named;    /* there are no defaults */
	bool of_tasks;
	bool held_back; /* not every period is written, so none may grow in place */
};

struct output {
	const struct format *format;
	struct destination destination;
};

struct outputs {
	VEC(struct output) list;
	struct output *recording; /* the .data file that is written during the run, or NULL */
	struct push *push;	  /* or NULL; whoever opens it closes it */
};

/* Checks every format and path. Free them even after an error. */
must_check struct error *outputs_open(struct outputs *outputs,
				      const struct output_request *request);
void outputs_free(struct outputs *outputs);

/* Makes a closed pipe or a file size limit an error to report. Not before forking a command. */
void outputs_ignore_signals(void);

/* Below, a `stamp` goes before each name's ending, under --every. It is NULL otherwise. */

/* The name of an output's file, without its directory. The caller frees it. */
char *output_name(const struct output *output, const char *stamp);

/* The file to record into: the .data output, or else one without a name. */
must_check struct error *outputs_create_spool(const struct outputs *outputs, const char *stamp,
					      int *fd);

/* These write all that they can, and a summary to stderr. They return the first error. */
must_check struct error *outputs_write(const struct outputs *outputs,
				       const struct recording *recording, const struct view *view,
				       const char *stamp);
must_check struct error *outputs_write_comparison(const struct outputs *outputs,
						  const struct comparison *comparison);
