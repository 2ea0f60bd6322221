/* Matches the names of functions against tables. */
#pragma once

#include "base/common.h"

/*
 * Spaces separate the patterns. Each is a whole name, with * at either end or both. A name's
 * template arguments are not looked at.
 */
bool patterns_match(const char *patterns, const char *name);
