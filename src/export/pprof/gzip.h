/* Compresses into the gzip format. */
#pragma once

#include <stdio.h>

#include "base/common.h"

/* Write errors are left in `out`. */
void gzip_write(FILE *out, const void *data, size_t bytes);
