/* The whole analysis of one view, from a profile to its findings. */
#pragma once

#include "analysis/findings.h"
#include "analysis/idle.h"
#include "profile/view.h"

/*
 * For a view of the critical path, call this before anything reads the profile's spans. It gives
 * the profile that path, and sets `findings->path`.
 */
must_check struct error *analysis_trace_path(struct profile *profile,
					     const struct idle_judge *judge,
					     const struct view *view, struct findings *findings);
/* Fills in the findings, which start zeroed. Free them even after an error. */
must_check struct error *analysis_run(const struct profile *profile, const struct idle_judge *judge,
				      const struct view *view, struct findings *findings);
