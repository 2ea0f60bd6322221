/* A gzipped profile in pprof's format. */
#pragma once

#include <stdio.h>

#include "export/report.h"

must_check struct error *pprof_write(FILE *out, const struct report *report);
