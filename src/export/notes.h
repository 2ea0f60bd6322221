/* What a reader must know so as not to be misled: what is lost, cut short or left out. */
#pragma once

#include "export/report.h"

/* Adds a sentence or two for each. The report's tally and mark must be ready. */
void notes_make(const struct report *report, note_list *notes);
