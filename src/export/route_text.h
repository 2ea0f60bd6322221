/* Routes as text, leaf first: "read < fetch < serve (61%) < main". */
#pragma once

#include "analysis/trail.h"

/* What stands between a function and its caller in plain text. */
#define ROUTE_JOINT " < "

/* The caller frees each of these. */
char *step_text(const struct recording *recording, struct step step, bool lines);
char *route_text(const struct recording *recording, const struct route *route, bool lines);
/*
 * Leaves out steps to fit `columns`. The call that waited and the innermost functions of the
 * program's own stay even if they do not fit, each cut to `name_columns`.
 */
char *route_brief(const struct recording *recording, const struct route *route, bool lines,
		  const char *joint, size_t columns, size_t name_columns);
