/* Routes as text, leaf first: "read < fetch < serve (61%) < main". */
#pragma once

#include "analysis/trail.h"

/* The caller frees each of these. */
char *step_text(const struct recording *recording, struct step step, bool lines);
char *route_text(const struct recording *recording, const struct route *route, bool lines);
