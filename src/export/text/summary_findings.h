/* The findings' keys of the JSON summary. */
#pragma once

#include "export/report.h"

void summary_write_findings(struct json *json, const struct report *report);
