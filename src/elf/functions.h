/* The bounds of functions, from the unwind tables, which stripping leaves in place. */
#pragma once

#include "elf/image.h"
#include "elf/ranges.h"

void functions_load(struct ranges *functions, const struct image *image, int fd);
