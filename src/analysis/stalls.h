/* Finds the single events that held up a thread for longest, and the causes of each. */
#pragma once

#include "analysis/blame.h"

void stalls_find(struct walker *walker, struct findings *findings);
