/* The critical path: one backward walk over the life of the launched command, or of one thread. */
#pragma once

#include "analysis/blame.h"

/* The lineage at which the view's path ends. It is NO_LINEAGE if no command was launched. */
must_check struct error *critical_end(const struct cast *cast, const struct view *view,
				      uint32_t *lineage);

/* The launched command is a Go program, whose threads do not show what its end waited for. */
bool critical_is_hidden(const struct recording *recording);

/* Fails if the view asks for a path whose end the recording does not have. */
must_check struct error *critical_check(const struct recording *recording, const struct view *view);

/* Adds to `site_ns` each site's time on the path. `path` may be NULL. */
void critical_find(struct walker *walker, uint32_t end, double *site_ns,
		   struct critical_path *found, struct path *path);
