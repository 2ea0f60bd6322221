/* Finds on a recording's timeline the times by the clock that --from and --to were given. */
#pragma once

#include "profile/view.h"
#include "recording/recording.h"

/*
 * Sets from_ns and to_ns by the view's moments. It fails for a moment that the recording does not
 * have, or has twice, and then leaves the nearest window that there is.
 */
must_check struct error *window_place(struct view *view, const struct recording *recording);
