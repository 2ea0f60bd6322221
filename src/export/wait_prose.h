/* The top waits and the top running functions, in words. */
#pragma once

#include "export/section.h"

void wait_prose_waits(const struct teller *teller, section_list *sections);
void wait_prose_running(const struct teller *teller, section_list *sections);
