/* A profile for each thread name, in speedscope's format. */
#pragma once

#include <stdio.h>

#include "export/report.h"

must_check struct error *speedscope_write(FILE *out, const struct report *report);
