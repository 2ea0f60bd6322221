/* A timeline in Chrome's trace event format, for Perfetto. */
#pragma once

#include <stdio.h>

#include "export/report.h"

must_check struct error *trace_write(FILE *out, const struct report *report);
