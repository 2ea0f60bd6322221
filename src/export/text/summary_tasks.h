/* The goroutines' part of the JSON summary. docs/formats.md describes the keys. */
#pragma once

#include "export/report.h"

void summary_write_tasks(struct json *json, const struct report *report);
