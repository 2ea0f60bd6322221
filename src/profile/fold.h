/* Folds a view of a profile into a flame graph's tree. */
#pragma once

#include "profile/flame.h"
#include "profile/spans.h"

/* Initialises and finishes the flame. Free it even after an error. */
must_check struct error *fold_flame(const struct profile *profile, const struct view *view,
				    struct flame *flame);
