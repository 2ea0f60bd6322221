/* The formats that other tools read. Write errors are left in `out`. */
#pragma once

#include "export/report.h"

must_check struct error *pprof_write(FILE *out, const struct report *report);
must_check struct error *speedscope_write(FILE *out, const struct report *report);
must_check struct error *trace_write(FILE *out, const struct report *report);

/* Readers take an empty name for a missing one. */
static inline const char *foreign_thread_name(const struct report *report, uint32_t name)
{
	return name == EMPTY_STRING ? "[unnamed]" : report_text(report, name);
}
