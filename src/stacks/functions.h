/* The bounds of functions, from the unwind tables, which stripping leaves in place. */
#pragma once

#include "stacks/image.h"
#include "stacks/ranges.h"

void functions_load(struct ranges *functions, const struct image *image, int fd);
